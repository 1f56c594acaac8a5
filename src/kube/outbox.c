#include "kube/outbox.h"

#include "sys/log.h"

#define MAX_BACKLOG 500
#define GAP_MS 20

struct queued_event {
	struct arena arena;
	struct kube_event event;
};

static void send_next(void *user);

static void on_sent(void *user, const struct kube_reply *reply)
{
	struct outbox *outbox = user;

	if (reply->err)
		log_debug("cannot post an event: %s", reply->err->text);
	timer_start(&outbox->timer, MAX(GAP_MS, reply->retry_after_ms), send_next, outbox);
}

static void send_next(void *user)
{
	struct outbox *outbox = user;

	outbox->is_busy = outbox->queue.count > 0;
	if (!outbox->is_busy) {
		VEC_FREE(&outbox->queue);
		return;
	}
	kube_post_event((struct kube_caller){ outbox->kube, on_sent, outbox },
			&outbox->queue.items[0].event);
	arena_free(&outbox->queue.items[0].arena);
	VEC_REMOVE(&outbox->queue, 0);
}

void outbox_post(struct outbox *outbox, struct kube_event event)
{
	const char **texts[] = { &event.namespace, &event.name, &event.uid, &event.message };
	struct queued_event *queued;

	if (outbox->queue.count >= MAX_BACKLOG)
		return;
	queued = VEC_ADD(&outbox->queue);
	for (size_t i = 0; i < COUNT(texts); i++)
		*texts[i] = arena_strdup(&queued->arena, *texts[i]);
	queued->event = event;
	/* After a gap, so that the order which it tells of goes out first. */
	if (!outbox->is_busy)
		timer_start(&outbox->timer, GAP_MS, send_next, outbox);
	outbox->is_busy = true;
}

void outbox_free(struct outbox *outbox)
{
	if (outbox->kube)
		kube_cancel(outbox->kube, outbox);
	timer_stop(&outbox->timer);
	VEC_EACH(queued, &outbox->queue)
		arena_free(&queued->arena);
	VEC_FREE(&outbox->queue);
}
