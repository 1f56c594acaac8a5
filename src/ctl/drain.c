/*
 * Emptying a node: taint, pause, read its pods afresh, evict, and read again until none is left.
 * The watch may be behind, so only what the API server says now can let a machine go.
 */
#include <stdlib.h>

#include "ctl/ctl.h"
#include "kube/writes.h"
#include "net/url.h"

#define LOOK_AGAIN_MS 500
#define LONGEST_LOOK_GAP_MS (5 * SECOND_MS)
#define MARK_PATIENCE_MS MINUTE_MS
#define DELAY_ANNOTATION_LIMIT_MS (2 * MINUTE_MS)
#define DAEMON_PATIENCE_MS (30 * SECOND_MS)

struct tenant {
	struct pod *pod;
	char *uid;
	int64_t grace_s;
};

struct drain {
	struct machine *machine;
	struct cluster *cluster;
	struct timer timer;
	bool is_marked;
	int64_t unix_ms; /* of the latest list */
	int64_t progress_ms, emptied_ms;
	int64_t daemons_evicted_ms;
	bool evicts_daemons; /* in this round: they go last, and only once */

	struct json_stream *stream;
	VEC(struct tenant) tenants;
	bool saw_unreadable;
	size_t next; /* to evict */
	struct err refusal;
};

static void look(void *user);

static const struct settings *settings_of(const struct drain *drain)
{
	return drain->cluster->ctl->settings;
}

static void forget_tenants(struct drain *drain)
{
	VEC_EACH(tenant, &drain->tenants) {
		pod_free(tenant->pod);
		free(tenant->uid);
	}
	VEC_FREE(&drain->tenants);
	json_stream_free(drain->stream);
	drain->stream = NULL;
}

void drain_stop(struct machine *machine)
{
	struct drain *drain = machine->errand->drain;

	if (!drain)
		return;
	kube_cancel(drain->cluster->kube, drain);
	timer_stop(&drain->timer);
	forget_tenants(drain);
	free(drain);
	machine->errand->drain = NULL;
}

static void give_up(struct drain *drain, bool is_failure, const struct pod *pod, const char *cause)
{
	struct buf text = { 0 };

	if (pod)
		buf_printf(&text, "pod %s/%s ", pod->namespace, pod->name);
	buf_puts(&text, cause);
	machine_keep(drain->machine, text.data, is_failure);
	buf_free(&text);
}

static void look_later(struct drain *drain)
{
	int64_t waited_ms = now_ms() - drain->progress_ms;

	forget_tenants(drain);
	timer_start(&drain->timer, MIN(MAX(waited_ms / 4, LOOK_AGAIN_MS), LONGEST_LOOK_GAP_MS),
		    look, drain);
}

static bool has_stalled(const struct drain *drain)
{
	return now_ms() - drain->progress_ms > settings_of(drain)->eviction_time_ms;
}

static bool evicts_daemon(const struct drain *drain, const struct pod *pod)
{
	const struct settings *settings = settings_of(drain);

	if (!(pod->flags & POD_DAEMON) || pod->flags & POD_SPARE_DAEMON)
		return false;
	return pod->flags & POD_EVICT_DAEMON ||
	       (drain->machine->reason == REMOVAL_EMPTY ? settings->evicts_daemons_when_empty :
							  settings->evicts_daemons_when_occupied);
}

static void evict_next(struct drain *drain);

static void on_evicted(void *user, const struct kube_reply *reply)
{
	struct drain *drain = user;
	const struct tenant *tenant = &drain->tenants.items[drain->next++];
	struct counters *counters = &drain->cluster->ctl->counters;

	if (!reply->err) {
		log_info("group %s: evicted %s/%s from %s", drain->machine->group->name,
			 tenant->pod->namespace, tenant->pod->name, drain->machine->node_name);
		event_about_pod(drain->cluster, tenant->pod, tenant->uid, "ScaleDown", false,
				"deleting pod for node scale down");
		counters->evicted++;
		drain->progress_ms = now_ms();
	} else if (reply->err->kind != ERR_NOT_FOUND) {
		counters->failed_evictions++;
		drain->refusal = *reply->err;
		err_wrap(&drain->refusal, "cannot evict %s/%s", tenant->pod->namespace,
			 tenant->pod->name);
	}
	evict_next(drain);
}

static void evict_next(struct drain *drain)
{
	for (; drain->next < drain->tenants.count && cluster_may_act(drain->cluster);
	     drain->next++) {
		const struct tenant *tenant = &drain->tenants.items[drain->next];
		const struct pod *pod = tenant->pod;
		int64_t most_s = settings_of(drain)->max_grace_s;

		if (pod->flags & POD_TERMINATING ||
		    (pod_is_fixture(pod) && !(drain->evicts_daemons && evicts_daemon(drain, pod))))
			continue;
		kube_evict((struct kube_caller){ drain->cluster->kube, on_evicted, drain },
			   pod->namespace, pod->name, tenant->uid,
			   tenant->grace_s > most_s ? most_s : -1);
		return;
	}
	drain->evicts_daemons = false;
	look_later(drain);
}

struct occupancy {
	int staying, leaving;
	int daemons_to_evict, daemons_leaving;
};

/* Returns false if the drain has been given up. */
static bool count_tenant(struct drain *drain, const struct pod *pod, bool is_ready,
			 struct occupancy *count)
{
	const struct policy *policy = &settings_of(drain)->policy;
	const char *bar = plan_eviction_bar(policy, &drain->cluster->snapshot, pod, drain->unix_ms);
	bool is_leaving = pod->flags & POD_TERMINATING;

	if (bar) {
		give_up(drain, pod->flags & POD_UNREADABLE, pod, bar);
		return false;
	}
	if (pod_is_fixture(pod)) {
		count->daemons_to_evict += !is_leaving && evicts_daemon(drain, pod);
		count->daemons_leaving += is_leaving;
	} else if (!is_leaving && drain->machine->reason == REMOVAL_EMPTY &&
		   pod->priority >= policy->expendable_priority_cutoff) {
		give_up(drain, false, pod, "has landed on it");
		return false;
	} else if (!is_leaving) {
		count->staying++;
	} else if (!plan_pod_is_overdue(pod, drain->unix_ms)) {
		count->leaving++;
	} else if (is_ready &&
		   !plan_pod_is_overdue(pod,
					drain->unix_ms - (now_ms() - drain->machine->since_ms))) {
		give_up(drain, true, pod, "has not stopped");
		return false;
	}
	return true;
}

static void finish(struct drain *drain, const struct node *node, const struct occupancy *count)
{
	if (!drain->emptied_ms)
		drain->emptied_ms = now_ms();
	if (count->daemons_to_evict && !drain->daemons_evicted_ms) {
		drain->daemons_evicted_ms = now_ms();
		drain->evicts_daemons = true;
		evict_next(drain);
	} else if ((count->daemons_leaving && node_is(node, NODE_READY) &&
		    now_ms() - drain->daemons_evicted_ms < DAEMON_PATIENCE_MS) ||
		   (node_is(node, NODE_DELAYS_DELETION) &&
		    now_ms() - drain->emptied_ms < DELAY_ANNOTATION_LIMIT_MS)) {
		look_later(drain);
	} else {
		machine_become(drain->machine, MACHINE_REMOVING);
	}
}

static void on_tenants(void *user, const struct kube_reply *reply)
{
	struct drain *drain = user;
	const struct node *node =
		snapshot_node(&drain->cluster->snapshot, drain->machine->node_name);
	const struct json *envelope = NULL;
	struct occupancy count = { 0 };

	drain->unix_ms = reply->unix_ms;
	if (reply->err)
		drain->refusal = *reply->err;
	else if (json_stream_end(drain->stream, &envelope, &drain->refusal) == 0 &&
		 !json_is(envelope, "kind", "PodList"))
		err_set(&drain->refusal, ERR_INVALID, "the API server did not list its pods");
	if (drain->saw_unreadable) {
		give_up(drain, true, NULL, "one of its pods could not be read");
		return;
	}
	VEC_EACH(tenant, &drain->tenants) {
		if (!count_tenant(drain, tenant->pod, node_is(node, NODE_READY), &count))
			return;
	}
	/* A budget may be waiting for the pod that is still stopping. */
	if (count.leaving)
		drain->progress_ms = MAX(drain->progress_ms, now_ms() - LONGEST_LOOK_GAP_MS);
	drain->next = 0;
	if (json_is(envelope, "kind", "PodList") && !count.staying && !count.leaving)
		finish(drain, node, &count);
	else if (!count.leaving && has_stalled(drain))
		give_up(drain, true, NULL,
			drain->refusal.kind ? drain->refusal.text : "its pods did not leave");
	else
		evict_next(drain);
}

static void on_tenant(void *user, const struct json *object)
{
	struct drain *drain = user;

	if (!pod_is_finished(object))
		*VEC_ADD(&drain->tenants) = (struct tenant){
			pod_from_json(object), xstrdup(json_string(object, "metadata.uid")),
			json_int(object, "spec.terminationGracePeriodSeconds", 0)
		};
}

static void on_unreadable(void *user, const char *start UNUSED, size_t length UNUSED,
			  const struct err *err UNUSED)
{
	((struct drain *)user)->saw_unreadable = true;
}

static int on_data(void *user, const char *bytes, size_t length, struct err *err)
{
	return json_stream_feed(((struct drain *)user)->stream, bytes, length, err);
}

static void look(void *user)
{
	struct drain *drain = user;
	struct json_stream_options options = watch_stream_options(true);
	struct arena arena = { 0 };

	if (!cluster_may_act(drain->cluster) || cluster_doubt(drain->cluster)) {
		look_later(drain);
		return;
	}
	options.on_item = on_tenant;
	options.on_bad_item = on_unreadable;
	options.user = drain;
	drain->stream = json_stream_new(&options);
	kube_send(drain->cluster->kube,
		  &(struct kube_request){
			  .path = url_format(&arena, "/api/v1/pods?fieldSelector=%s%s",
					     "spec.nodeName=", drain->machine->node_name),
			  .on_data = on_data,
			  .done = on_tenants,
			  .user = drain });
	arena_free(&arena);
}

static void on_node(void *user, const struct kube_reply *reply)
{
	struct drain *drain = user;

	if (json_find(json_get(reply->body, "spec.taints"), "key", TAINT_REMOVING)) {
		look(drain);
		return;
	}
	watch_relist(&drain->cluster->watches[KIND_NODE]);
	give_up(drain, false, NULL, reply->err ? reply->err->text : "it is not tainted after all");
}

static void confirm_mark(void *user)
{
	struct drain *drain = user;
	struct arena arena = { 0 };

	kube_get((struct kube_caller){ drain->cluster->kube, on_node, drain },
		 kube_node_path(&arena, drain->machine->node_name));
	arena_free(&arena);
}

void drain_begin(struct machine *machine, enum removal_reason reason)
{
	machine->reason = reason;
	machine_become(machine, MACHINE_DRAINING);
}

void drain_advance(struct machine *machine)
{
	struct cluster *cluster = machine->errand->fleet->cluster;
	struct plan_host host = ctl_host(cluster->ctl);
	struct drain *drain = machine->errand->drain;
	const struct node *node = machine->node;
	const char *bar;

	if (!cluster_may_act(cluster) || cluster->trouble)
		return;
	if (!drain) {
		drain = machine->errand->drain = xcalloc(1, sizeof(*drain));
		*drain = (struct drain){ machine, cluster, .progress_ms = now_ms() };
	}
	bar = node ? plan_node_protection(&host, node) : "its Node has been deleted";
	if (!bar && !machine->group->policy.scale_down)
		bar = "scale-down is off";
	if (!bar && drain->is_marked && !node_is(node, NODE_MARKED_REMOVING))
		bar = "someone has taken its taint off";
	if (bar) {
		give_up(drain, false, NULL, bar);
	} else if (!drain->is_marked && node_is(node, NODE_MARKED_REMOVING) &&
		   !chores_pending_on(cluster, node->name)) {
		drain->is_marked = true;
		drain->progress_ms = now_ms() + settings_of(drain)->taint_pause_ms;
		timer_start(&drain->timer, settings_of(drain)->taint_pause_ms, confirm_mark, drain);
	} else if (!drain->is_marked &&
		   ctl_is_time(cluster->ctl, drain->progress_ms + MARK_PATIENCE_MS)) {
		give_up(drain, true, NULL, "it could not be tainted");
	}
}
