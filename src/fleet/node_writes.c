#include "fleet/node_writes.h"

#include <stdlib.h>

#include "fleet/gate.h"
#include "fleet/link.h"

#define MAX_AT_ONCE 16
/* Long enough for the watch to show the result, so that a write is not made twice. */
#define REST_MS 250
#define REST_AFTER_FAILURE_MS (3 * SECOND_MS)
/* A machine that no group has may still be shutting down on the word of an earlier file. */
#define UNCLAIMED_REMOVAL_MS (10 * MINUTE_MS)

struct write {
	struct cluster *cluster;
	uint64_t term;
	struct arena arena;
	const char *path;
	const char *node_name;
	bool deletes;
	struct kube_condition condition;
	struct timer timer;
};

static void discard(struct write *write)
{
	kube_cancel(write->cluster->kube, write);
	timer_stop(&write->timer);
	arena_free(&write->arena);
	free(write);
}

static void retire(void *user)
{
	struct write *write = user;

	map_remove(&write->cluster->node_writes, write->path);
	tick_soon(&write->cluster->fleet->ticker);
	discard(write);
}

static void on_done(void *user, const struct kube_reply *reply)
{
	struct write *write = user;
	const struct err *err = reply->err;
	bool failed = err && err->kind != ERR_STALE && err->kind != ERR_NOT_FOUND;

	if (failed) {
		log_warning("cluster %s: cannot change %s: %s", write->cluster->settings->name,
			    str_after_last(write->path, '/'), err->text);
		write->cluster->fleet->counters.api_errors++;
	}
	timer_start(&write->timer,
		    failed ? MAX(REST_AFTER_FAILURE_MS, reply->retry_after_ms) : REST_MS, retire,
		    write);
}

static int pass_gate(void *user, struct err *err)
{
	const struct write *write = user;
	const struct node *node = snapshot_node(&write->cluster->snapshot, write->node_name);
	struct gate_request request = { GATE_WRITE, write->cluster, write->term };

	if (write->deletes) {
		if (!node || !node->machine)
			return err_set(err, ERR_STALE, "it is no longer that machine's");
		request.kind = GATE_DELETE_NODE;
		request.machine = node->machine;
	}
	return gate_check(&request, err);
}

static enum node_mark mark_for_machine(const struct machine *machine)
{
	enum node_mark present = node_mark(machine->node);

	switch (machine->state) {
	case MACHINE_USABLE:
		return MARK_NONE;
	case MACHINE_DRAINING:
		return MARK_DRAINING;
	case MACHINE_DRAINED:
	case MACHINE_REMOVING:
	case MACHINE_RETRYING:
		return MARK_SENDING;
	case MACHINE_STOPPING:
		return MARK_ACCEPTED;
	case MACHINE_ASLEEP:
		return MARK_ASLEEP;
	case MACHINE_PLANNED:
		return mark_is_removal(present) ? MARK_ASLEEP : present;
	case MACHINE_STARTING:
		/* Once it is up, its DaemonSets must be let in for it to become usable. */
		return machine_node_is_up(machine) ? MARK_NONE : present;
	case MACHINE_FAILED:
		return mark_is_removal(present) ? MARK_NONE : present;
	default:
		return present;
	}
}

static enum node_mark mark_for_stranger(const struct cluster *cluster, const struct node *node)
{
	VEC_EACH(group, &cluster->fleet->groups) {
		if ((*group)->link->cluster == cluster && !(*group)->known)
			return node_mark(node);
	}
	if (node_mark(node) >= MARK_SENDING &&
	    now_ms() - node->first_seen_ms < UNCLAIMED_REMOVAL_MS)
		return node_mark(node);
	return MARK_NONE;
}

/* Returns whether they differ from what it bears. */
static bool find_wanted_marks(const struct cluster *cluster, const struct node *node,
			      struct marks *wanted)
{
	const struct machine *machine = node->machine;
	const struct marks *present = node->is.marks;

	*wanted = (struct marks){ 0 };
	if (node->is_foreign || (!machine && !present))
		return false;
	if (machine && machine->link->term != cluster->term)
		return false;
	wanted->mark = machine ? mark_for_machine(machine) : mark_for_stranger(cluster, node);
	if (wanted->mark == MARK_NONE)
		return present != NULL;
	wanted->owner = cluster->fleet->owner;
	if (machine && machine_has_removal(machine) && wanted->mark >= MARK_DRAINING) {
		wanted->reason = removal_reason_names[machine->removal.reason];
		wanted->pool = machine->group->settings->pool;
		wanted->id = machine_key(machine);
	} else if (mark_is_removal(wanted->mark) || wanted->mark == MARK_LEFTOVER) {
		return false;
	}
	return !marks_same(present, wanted);
}

/* The write carries the version just read, so it fails if the Node is not as the tick saw it. */
static void write_node(struct write *write, struct kube_caller caller, const struct json *object)
{
	const struct cluster *cluster = write->cluster;
	const struct node *node = snapshot_node(&cluster->snapshot, write->node_name);
	struct node_facts facts;
	struct marks wanted;

	node_facts_read(&facts, object);
	if (node && write->deletes && node_facts_same(&facts, &node->is))
		kube_delete_node(caller, object);
	else if (node && !write->deletes && marks_same(facts.marks, node->is.marks) &&
		 find_wanted_marks(cluster, node, &wanted))
		kube_mark_node(caller, object, &wanted,
			       mark_is_removal(wanted.mark) && cluster->fleet->settings->cordons);
	else
		timer_start(&write->timer, REST_MS, retire, write);
	node_facts_free(&facts);
}

static void on_read(void *user, const struct kube_reply *reply)
{
	struct write *write = user;
	struct kube_caller caller = { write->cluster->kube, on_done, write, pass_gate };

	if (reply->err || !cluster_may_act(write->cluster))
		on_done(write, reply);
	else if (write->node_name)
		write_node(write, caller, reply->body);
	else
		kube_set_condition(caller, reply->body, &write->condition);
}

/* NULL if we may not act, or that object is being written already, or enough are. */
static struct write *begin(struct cluster *cluster, const char *namespace, const char *name)
{
	struct write *write;

	if (!cluster_may_act(cluster) || cluster->trouble ||
	    cluster->node_writes.entries.count >= MAX_AT_ONCE)
		return NULL;
	write = xcalloc(1, sizeof(*write));
	write->cluster = cluster;
	write->term = cluster->term;
	write->node_name = namespace ? NULL : arena_strdup(&write->arena, name);
	write->path = namespace ? kube_request_path(&write->arena, namespace, name) :
				  kube_node_path(&write->arena, name);
	if (map_get(&cluster->node_writes, write->path)) {
		discard(write);
		return NULL;
	}
	map_put(&cluster->node_writes, write->path, write);
	kube_get((struct kube_caller){ cluster->kube, on_read, write }, write->path);
	return write;
}

void node_writes_tend_marks(struct cluster *cluster)
{
	struct marks wanted;

	MAP_EACH(const struct node, node, &cluster->snapshot.nodes) {
		if (node->exists && find_wanted_marks(cluster, node, &wanted))
			begin(cluster, NULL, node->name);
	}
}

void node_write_deletion(struct machine *machine)
{
	struct cluster *cluster = cluster_of(machine);
	struct gate_request request = { GATE_DELETE_NODE, cluster, cluster->term,
					.machine = machine };
	struct write *write;
	struct err err;

	if (gate_check(&request, &err) < 0) {
		if (err.kind == ERR_STALE)
			machine_list_soon(machine);
		return;
	}
	write = begin(cluster, NULL, machine->node->name);
	if (write)
		write->deletes = true;
}

void request_write_condition(struct cluster *cluster, const struct provisioning_request *request,
			     const struct kube_condition *condition)
{
	struct write *write = begin(cluster, request->namespace, request->name);

	if (!write)
		return;
	log_info("request %s/%s: %s is %s: %s", request->namespace, request->name, condition->type,
		 condition->holds ? "true" : "false", condition->message);
	write->condition = *condition;
	write->condition.message = arena_strdup(&write->arena, condition->message);
}

bool node_write_is_pending(const struct cluster *cluster, const char *node_name)
{
	struct arena arena = { 0 };
	bool is_pending = map_get(&cluster->node_writes, kube_node_path(&arena, node_name)) != NULL;

	arena_free(&arena);
	return is_pending;
}

void node_writes_cancel(struct cluster *cluster)
{
	MAP_EACH(struct write, write, &cluster->node_writes)
		discard(write);
	map_free(&cluster->node_writes);
}
