#include "kube/lease.h"

#include "base/json_write.h"
#include "base/str.h"
#include "base/units.h"
#include "net/url.h"
#include "sys/os.h"

#define LONGEST_FOREIGN_LEASE_S 3600

static void attempt(void *user);

bool lease_held(const struct lease *lease)
{
	return now_ms() < lease->held_until_ms;
}

static void conclude(struct lease *lease, const struct err *err)
{
	bool renewed = !err && lease_held(lease);
	int64_t delay_ms = lease->duration_ms / (renewed ? 3 : 8);

	lease->answered = true;
	lease->trouble.kind = ERR_NONE;
	if (err) {
		lease->trouble = *err;
		err_wrap(&lease->trouble, "lease %s/%s", lease->namespace, lease->name);
	}
	if (renewed && lease->noted < lease->serial)
		delay_ms = 0;
	timer_start(&lease->timer, delay_ms, attempt, lease);
	lease->changed(lease->user);
}

static void remember(struct lease *lease, const struct json *object)
{
	const char *version = json_string(object, "metadata.resourceVersion");

	if (!str_eq(version, lease->version))
		lease->seen_ms = now_ms();
	xstrset(&lease->version, version);
	xstrset(&lease->holder, str_or(json_string(object, "spec.holderIdentity"), NULL));
	xstrset(&lease->acquired, json_string(object, "spec.acquireTime"));
	lease->transitions = json_int(object, "spec.leaseTransitions", 0);
}

static void on_written(void *user, const struct kube_reply *reply)
{
	struct lease *lease = user;

	if (lease->releasing) {
		lease->releasing = false;
		lease->changed(lease->user);
		return;
	}
	if (!reply->err) {
		remember(lease, reply->body);
		/* From before it was sent, and a third short: we stop before anyone else can start.
		 */
		lease->held_until_ms = lease->sent_ms + lease->duration_ms * 2 / 3;
		lease->ever_held = true;
		lease->noted = lease->sent_serial;
	} else {
		xstrset(&lease->holder, NULL);
	}
	conclude(lease, reply->err && reply->err->kind != ERR_STALE ? reply->err : NULL);
}

static void write_lease(struct lease *lease, const char *holder)
{
	bool renews = str_eq(lease->holder, lease->me) && lease->acquired;
	struct short_text now = date_text_micro(wall_ms());
	struct json_writer w = { 0 };
	struct buf path = { 0 };

	jw_object(&w, NULL);
	jw_string(&w, "apiVersion", "coordination.k8s.io/v1");
	jw_string(&w, "kind", "Lease");
	jw_object(&w, "metadata");
	jw_string(&w, "name", lease->name);
	jw_optional(&w, "resourceVersion", lease->version);
	jw_object(&w, "annotations");
	jw_optional(&w, ANNOTATION_ORDERS, lease->note);
	jw_object_end(&w);
	jw_object_end(&w);
	jw_object(&w, "spec");
	jw_string(&w, "holderIdentity", holder);
	jw_int(&w, "leaseDurationSeconds", (lease->duration_ms + SECOND_MS - 1) / SECOND_MS);
	jw_string(&w, "acquireTime", renews ? lease->acquired : now.text);
	jw_string(&w, "renewTime", now.text);
	jw_int(&w, "leaseTransitions",
	       lease->transitions % INT32_MAX + (lease->version && !renews));
	jw_end(&w);
	buf_puts(&path, lease->path);
	if (!lease->version)
		buf_truncate(&path, (size_t)(str_after_last(path.data, '/') - path.data) - 1);
	lease->sent_ms = now_ms();
	lease->sent_serial = lease->serial;
	kube_send(lease->kube, &(struct kube_request){ .method = lease->version ? "PUT" : "POST",
						       .path = path.data,
						       .body = w.out.data,
						       .repeatable = true,
						       .timeout_ms = lease->duration_ms / 3,
						       .done = on_written,
						       .user = lease });
	buf_free(&path);
	buf_free(&w.out);
}

static bool may_take(const struct lease *lease, const struct json *object)
{
	int64_t seconds = json_int(object, "spec.leaseDurationSeconds", 0);
	/* Only at the start: if it changes hands under us later, there are two of that name. */
	bool was_ours =
		!lease->ever_held && str_after(str_after(lease->holder, lease->identity), "_");

	return !lease->holder || str_eq(lease->holder, lease->me) || was_ours ||
	       now_ms() - lease->seen_ms >
		       MIN(MAX(seconds, 1), LONGEST_FOREIGN_LEASE_S) * SECOND_MS;
}

/* The last holder's note stays on it until we have one of our own. */
static void begin_taking(struct lease *lease, const struct json *object)
{
	xstrset(&lease->found_note, object_annotation(object, ANNOTATION_ORDERS));
	xstrset(&lease->note, lease->found_note);
	lease->held_until_ms = 0;
	lease->takings++;
}

static void on_read(void *user, const struct kube_reply *reply)
{
	struct lease *lease = user;

	if (reply->err && reply->err->kind != ERR_NOT_FOUND) {
		conclude(lease, reply->err);
		return;
	}
	remember(lease, reply->body);
	if (may_take(lease, reply->body)) {
		if (!str_eq(lease->holder, lease->me))
			begin_taking(lease, reply->body);
		write_lease(lease, lease->me);
		return;
	}
	lease->held_until_ms = 0;
	conclude(lease, NULL);
}

static void attempt(void *user)
{
	struct lease *lease = user;

	if (str_eq(lease->holder, lease->me))
		write_lease(lease, lease->me);
	else
		kube_send(lease->kube, &(struct kube_request){ .path = lease->path,
							       .timeout_ms = lease->duration_ms / 3,
							       .done = on_read,
							       .user = lease });
}

void lease_start(struct lease *lease)
{
	struct arena *arena = &lease->arena;
	uint32_t run;

	os_random(&run, sizeof(run));
	lease->namespace = arena_strdup(arena, lease->namespace);
	lease->name = arena_strdup(arena, lease->name);
	lease->identity = arena_strdup(arena, lease->identity);
	lease->me = arena_printf(arena, "%s_%08x", lease->identity, (unsigned)run);
	lease->path = url_format(arena, "/apis/coordination.k8s.io/v1/namespaces/%s/leases/%s",
				 lease->namespace, lease->name);
	attempt(lease);
}

void lease_set_note(struct lease *lease, const char *note, uint64_t serial)
{
	xstrset(&lease->note, note);
	if (serial <= lease->serial)
		return;
	lease->serial = serial;
	/* With the timer stopped, a request is out, and its end sees to this. */
	if (timer_running(&lease->timer) && lease_held(lease)) {
		timer_stop(&lease->timer);
		attempt(lease);
	}
}

void lease_release(struct lease *lease)
{
	if (!lease->me)
		return;
	kube_cancel(lease->kube, lease);
	timer_stop(&lease->timer);
	lease->releasing = lease_held(lease);
	lease->held_until_ms = 0;
	if (lease->releasing)
		write_lease(lease, "");
}

void lease_stop(struct lease *lease)
{
	if (!lease->me)
		return;
	kube_cancel(lease->kube, lease);
	timer_stop(&lease->timer);
	xstrset(&lease->holder, NULL);
	xstrset(&lease->version, NULL);
	xstrset(&lease->acquired, NULL);
	xstrset(&lease->note, NULL);
	xstrset(&lease->found_note, NULL);
	arena_free(&lease->arena);
	*lease = (struct lease){ 0 };
}
