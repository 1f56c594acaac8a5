/*
 * What should be on each Node follows from its machine's state, and is compared with what is
 * there at every tick. So no path through a crash or a failure can leave a mark behind.
 */
#include <stdlib.h>

#include "ctl/ctl.h"
#include "kube/writes.h"

#define MAX_AT_ONCE 16
/* Long enough for the watch to show the result, so that a chore is not done twice. */
#define REST_MS 250
#define REST_AFTER_FAILURE_MS (3 * SECOND_MS)

struct chore {
	struct cluster *cluster;
	struct arena arena;
	const char *path;
	enum node_mark mark;
	struct kube_condition condition;
	struct timer timer;
};

static void discard(struct chore *chore)
{
	kube_cancel(chore->cluster->kube, chore);
	timer_stop(&chore->timer);
	arena_free(&chore->arena);
	free(chore);
}

static void retire(void *user)
{
	struct chore *chore = user;

	map_remove(&chore->cluster->chores, chore->path);
	ctl_tick_in(chore->cluster->ctl, 0);
	discard(chore);
}

static void on_done(void *user, const struct kube_reply *reply)
{
	struct chore *chore = user;
	bool failed =
		reply->err && reply->err->kind != ERR_STALE && reply->err->kind != ERR_NOT_FOUND;

	if (failed) {
		log_warning("cluster %s: cannot change %s: %s", chore->cluster->settings->name,
			    str_after_last(chore->path, '/'), reply->err->text);
		chore->cluster->ctl->counters.api_errors++;
	}
	timer_start(&chore->timer,
		    failed ? MAX(REST_AFTER_FAILURE_MS, reply->retry_after_ms) : REST_MS, retire,
		    chore);
}

static void on_read(void *user, const struct kube_reply *reply)
{
	struct chore *chore = user;
	struct kube_caller caller = { chore->cluster->kube, on_done, chore };

	if (reply->err || !cluster_may_act(chore->cluster))
		on_done(chore, reply);
	else if (chore->condition.type)
		kube_set_condition(caller, reply->body, &chore->condition);
	else
		kube_mark_node(caller, reply->body, chore->mark);
}

/* NULL if that object has a chore already, or there are enough. */
static struct chore *begin(struct cluster *cluster, const char *namespace, const char *name)
{
	struct chore *chore = xcalloc(1, sizeof(*chore));

	chore->cluster = cluster;
	chore->path = namespace ? kube_request_path(&chore->arena, namespace, name) :
				  kube_node_path(&chore->arena, name);
	if (map_get(&cluster->chores, chore->path) ||
	    cluster->chores.entries.count >= MAX_AT_ONCE) {
		discard(chore);
		return NULL;
	}
	map_put(&cluster->chores, chore->path, chore);
	return chore;
}

bool chores_pending_on(const struct cluster *cluster, const char *node_name)
{
	struct arena arena = { 0 };
	bool pending = map_get(&cluster->chores, kube_node_path(&arena, node_name)) != NULL;

	arena_free(&arena);
	return pending;
}

static enum node_mark present_mark(const struct node *node)
{
	if (node_is(node, NODE_MARKED_REMOVING))
		return MARK_REMOVING;
	return node_is(node, NODE_MARKED_ASLEEP) ? MARK_ASLEEP : MARK_NONE;
}

static enum node_mark wanted_mark(const struct node *node, bool all_groups_listed)
{
	const struct machine *machine = node->machine;

	if (!machine)
		return all_groups_listed ? MARK_NONE : present_mark(node);
	switch (machine->state) {
	case MACHINE_USABLE:
		return MARK_NONE;
	case MACHINE_DRAINING:
	case MACHINE_REMOVING:
		return MARK_REMOVING;
	case MACHINE_ASLEEP:
		return MARK_ASLEEP;
	case MACHINE_STARTING:
		/* Once it is up, its DaemonSets must be let in for it to become usable. */
		return machine_node_is_up(machine) ? MARK_NONE : present_mark(node);
	default:
		return present_mark(node);
	}
}

static bool is_to_be_deleted(const struct node *node)
{
	const struct machine *machine = node->machine;

	return machine && machine->state == MACHINE_GONE && machine->group->policy.scale_down &&
	       (machine->errand->removed_by_us || !node_is(node, NODE_READY)) &&
	       !node_is(node, NODE_LEAVING);
}

void chores_tend_nodes(struct cluster *cluster)
{
	bool all_groups_listed = true;

	if (!cluster_may_act(cluster) || cluster->trouble)
		return;
	VEC_EACH(fleet, &cluster->ctl->fleets)
		all_groups_listed &= (*fleet)->cluster != cluster || (*fleet)->group->known;
	MAP_EACH(const struct node, node, &cluster->snapshot.nodes) {
		enum node_mark mark = wanted_mark(node, all_groups_listed);
		bool deletes = is_to_be_deleted(node);
		struct chore *chore = deletes || mark != present_mark(node) ?
					      begin(cluster, NULL, node->name) :
					      NULL;

		if (!chore)
			continue;
		chore->mark = mark == MARK_REMOVING && cluster->ctl->settings->cordons ?
				      MARK_REMOVING_AND_CORDON :
				      mark;
		if (deletes)
			kube_delete_node((struct kube_caller){ cluster->kube, on_done, chore },
					 node->name, node->is.uid);
		else
			kube_get((struct kube_caller){ cluster->kube, on_read, chore },
				 chore->path);
	}
}

void chores_set_condition(struct cluster *cluster, const struct request_verdict *verdict)
{
	const struct provisioning_request *request = verdict->request;
	struct chore *chore = cluster_may_act(cluster) && !cluster->trouble ?
				      begin(cluster, request->namespace, request->name) :
				      NULL;

	if (!chore)
		return;
	log_info("request %s/%s: %s is %s: %s", request->namespace, request->name,
		 verdict->condition, verdict->holds ? "true" : "false", verdict->message);
	chore->condition = (struct kube_condition){ verdict->condition, verdict->reason,
						    arena_strdup(&chore->arena, verdict->message),
						    verdict->holds };
	kube_get((struct kube_caller){ cluster->kube, on_read, chore }, chore->path);
}

void chores_free(struct cluster *cluster)
{
	MAP_EACH(struct chore, chore, &cluster->chores)
		discard(chore);
	map_free(&cluster->chores);
}
