#include "model/template.h"

#include "base/str.h"

static void replace(struct shape *shape, const struct shape *with)
{
	struct shape copy = { 0 };

	shape_overlay(&copy, with);
	shape_free(shape);
	*shape = copy;
}

static bool is_example(const struct machine *machine)
{
	return machine->state == MACHINE_USABLE && !machine_is_defective(machine) &&
	       node_is(machine->node, NODE_READY);
}

static bool has_taint(const struct node *node, const struct taint *wanted)
{
	VEC_EACH(taint, &node->is.taints) {
		if (str_eq(taint->key, wanted->key) && str_eq(taint->effect, wanted->effect))
			return true;
	}
	return false;
}

static void keep_shared_labels(struct shape *shape, const struct node *node)
{
	for (size_t i = shape->labels.count; i-- > 0;) {
		const struct shape_label *label = &shape->labels.items[i];

		if (!str_eq(labels_get(node->is.labels, label->key), label->value))
			VEC_REMOVE(&shape->labels, i);
	}
}

static void read_node(struct shape *shape, const struct shape *earlier, const struct node *node,
		      const struct snapshot *snapshot, const struct taint_names *names)
{
	const struct record *limits = snapshot_record(snapshot, KIND_CSI_NODE, node->name);

	/* A device plugin that is restarting advertises nothing for a while. */
	VEC_EACH(resource, &earlier->resources) {
		if (resource_is_device(resource->name))
			shape_set_resource(shape, resource->name, resource->amount);
	}
	node_to_shape(node, names, shape);
	for (int64_t i = 0; limits && i < limits->amounts->count; i++)
		shape_set_attach_limit(shape,
				       resource_name((int)limits->amounts->items[i].resource),
				       limits->amounts->items[i].value - 1);
}

static void learn_group(struct group *group, const struct snapshot *snapshot,
			const struct taint_names *names)
{
	const struct machine *newest = NULL;
	struct shape seen = { 0 };

	VEC_EACH(machine, &group->machines) {
		if (is_example(*machine) && (!newest || (*machine)->born_ms > newest->born_ms))
			newest = *machine;
	}
	if (!newest)
		return;
	read_node(&seen, &group->learned, newest->node, snapshot, names);
	shape_drop_label(&seen, LABEL_HOSTNAME);
	seen.taints.count = 0;
	VEC_EACH(taint, &group->learned.taints) {
		if (has_taint(newest->node, taint))
			shape_set_taint(&seen, taint->key, taint->value, taint->effect);
	}
	VEC_EACH(machine, &group->machines) {
		if (is_example(*machine))
			keep_shared_labels(&seen, (*machine)->node);
	}
	replace(&group->learned, &seen);
	shape_free(&seen);
}

static void combine(struct shape *expected, const struct shape *described,
		    const struct shape *declared, const struct shape *learned)
{
	shape_free(expected);
	shape_overlay(expected, described);
	/* Real nodes have shown which of the provider's labels they carry. */
	if (learned->labels.count) {
		for (size_t i = expected->labels.count; i-- > 0;) {
			if (!shape_label(learned, expected->labels.items[i].key))
				VEC_REMOVE(&expected->labels, i);
		}
	}
	shape_overlay(expected, learned);
	shape_overlay(expected, declared);
	VEC_EACH(resource, &learned->resources) {
		if (resource->amount < shape_resource(expected, resource->name))
			shape_set_resource(expected, resource->name, resource->amount);
	}
}

/* Its own Node says what a machine of an inventory is, over anything in the file. */
static void refresh_machine(struct machine *machine, const struct snapshot *snapshot,
			    const struct taint_names *names)
{
	struct server *server = machine->server;
	struct shape *expected = &server->expected;

	if (machine->node && amounts_get(machine->node->is.allocatable, RESOURCE_CPU)) {
		struct shape seen = { 0 };

		read_node(&seen, &server->learned, machine->node, snapshot, names);
		shape_free(&server->learned);
		server->learned = seen;
	}
	shape_free(expected);
	shape_overlay(expected, &machine->group->settings->declared);
	if (server->declared)
		shape_overlay(expected, server->declared);
	if (machine->node && server->learned.labels.count) {
		expected->labels.count = 0;
		expected->taints.count = 0;
	}
	shape_overlay(expected, &server->learned);
}

void template_refresh(struct group *group, const struct snapshot *snapshot,
		      const struct taint_names *names)
{
	const struct shape *declared = &group->settings->declared;
	uint64_t promise = shape_hash(&group->described) * 31 + shape_hash(declared);

	/* What was learned of other promises says nothing of these. */
	if (promise != group->learned_for) {
		shape_free(&group->learned);
		while (group->futilities.count)
			group_forget_futility(group, 0);
	}
	group->learned_for = promise;
	if (group->kind->has_servers) {
		VEC_EACH(machine, &group->machines)
			refresh_machine(*machine, snapshot, names);
		replace(&group->expected, declared);
		return;
	}
	learn_group(group, snapshot, names);
	combine(&group->expected, &group->described, declared, &group->learned);
}

void template_learn_taints(struct machine *machine, const struct taint_names *names)
{
	struct shape *learned = &machine->group->learned;

	if (!machine->ours || machine->server)
		return;
	learned->taints.count = 0;
	VEC_EACH(taint, &machine->node->is.taints) {
		if (!taint_is_passing(taint->key, names))
			shape_set_taint(learned, taint->key, taint->value, taint->effect);
	}
}
