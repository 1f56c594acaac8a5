/* Kubernetes events: best effort, one at a time, and never more than a bounded backlog. */
#include <stdlib.h>

#include "ctl/ctl.h"
#include "kube/writes.h"

#define MAX_BACKLOG 500
#define GAP_MS 20

struct letter {
	struct arena arena;
	struct kube_event event;
};

struct outbox {
	struct cluster *cluster;
	VEC(struct letter) letters;
	bool busy;
	struct timer timer;
};

static void send_next(void *user);

static void on_sent(void *user, const struct kube_reply *reply)
{
	struct outbox *outbox = user;

	if (reply->err)
		log_debug("cluster %s: cannot post an event: %s", outbox->cluster->settings->name,
			  reply->err->text);
	timer_start(&outbox->timer, MAX(GAP_MS, reply->retry_after_ms), send_next, outbox);
}

static void send_next(void *user)
{
	struct outbox *outbox = user;

	outbox->busy = outbox->letters.count > 0;
	if (!outbox->busy) {
		VEC_FREE(&outbox->letters);
		return;
	}
	kube_post_event((struct kube_caller){ outbox->cluster->kube, on_sent, outbox },
			&outbox->letters.items[0].event);
	arena_free(&outbox->letters.items[0].arena);
	VEC_REMOVE(&outbox->letters, 0);
}

static void post(struct cluster *cluster, struct kube_event event)
{
	const char **texts[] = { &event.namespace, &event.name, &event.uid, &event.message };
	struct outbox *outbox = cluster->outbox;
	struct letter *letter;

	if (!cluster_may_act(cluster) || (outbox && outbox->letters.count >= MAX_BACKLOG))
		return;
	if (!outbox) {
		outbox = cluster->outbox = xcalloc(1, sizeof(*outbox));
		outbox->cluster = cluster;
	}
	letter = VEC_ADD(&outbox->letters);
	for (size_t i = 0; i < COUNT(texts); i++)
		*texts[i] = arena_strdup(&letter->arena, *texts[i]);
	letter->event = event;
	/* After a gap, so that the order which it tells of goes out first. */
	if (!outbox->busy)
		timer_start(&outbox->timer, GAP_MS, send_next, outbox);
	outbox->busy = true;
}

void event_about_pod(struct cluster *cluster, const struct pod *pod, const char *uid,
		     const char *reason, bool is_warning, const char *message)
{
	post(cluster, (struct kube_event){ "Pod", pod->namespace, pod->name, uid, reason, message,
					   is_warning });
}

void event_about_node(struct cluster *cluster, const char *name, const char *reason,
		      bool is_warning, const char *message)
{
	const struct node *node = snapshot_node(&cluster->snapshot, name);

	if (node)
		post(cluster, (struct kube_event){ "Node", NULL, name, node->is.uid, reason,
						   message, is_warning });
}

void events_free(struct cluster *cluster)
{
	struct outbox *outbox = cluster->outbox;

	if (!outbox)
		return;
	kube_cancel(cluster->kube, outbox);
	timer_stop(&outbox->timer);
	VEC_EACH(letter, &outbox->letters)
		arena_free(&letter->arena);
	VEC_FREE(&outbox->letters);
	free(outbox);
}
