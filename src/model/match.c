#include "model/match.h"

#include <string.h>
#include <strings.h>

#include "base/str.h"
#include "base/units.h"

/* Between our clock, the cluster's and the provider's. */
#define CLOCK_SKEW_MS (10 * MINUTE_MS)

/* The nodes that are still free, by each thing that may name them. */
struct directory {
	struct arena arena;
	struct map by_provider_id, by_short_name, by_address;
};

static struct node ambiguous;

static char *lower(struct directory *directory, const char *text, const char *stops)
{
	return str_lower(arena_strndup(&directory->arena, text, strcspn(text, stops)));
}

static void enter(struct map *map, const char *key, struct node *node)
{
	struct node *other = map_get(map, key);

	if (*key)
		map_put(map, key, other && other != node ? &ambiguous : node);
}

static struct node *look_up(const struct map *map, const char *key)
{
	struct node *node = map_get(map, key);

	return node == &ambiguous || (node && node->machine) ? NULL : node;
}

/* The same cloud gave both an id, and they differ. k3s's own "k3s://name" proves nothing. */
static bool is_another_machine(const struct node *node, const struct machine *machine)
{
	const char *ours = machine->provider_id;

	return ours && strncasecmp(ours, node->is.provider_id, strcspn(ours, ":") + 1) == 0 &&
	       !str_eq_nocase(ours, node->is.provider_id);
}

static bool is_older(const struct node *node, const struct machine *machine, int64_t offset_ms)
{
	if (machine->ours && node->first_seen_ms <= machine->born_ms)
		return true;
	return node->is.created_unix_ms && machine->born_ms &&
	       node->is.created_unix_ms < machine->born_ms + offset_ms - CLOCK_SKEW_MS;
}

static void join(struct machine *machine, struct node *node)
{
	if (!node || node->machine || node_is(node, NODE_VIRTUAL) ||
	    is_another_machine(node, machine))
		return;
	machine->node = node;
	node->machine = machine;
	if (!str_eq(machine->node_name, node->name))
		xstrset(&machine->node_name, node->name);
}

static void fill_directory(struct directory *directory, struct snapshot *snapshot)
{
	MAP_EACH(struct node, node, &snapshot->nodes) {
		if (!node->exists || node->machine)
			continue;
		enter(&directory->by_provider_id, lower(directory, node->is.provider_id, ""), node);
		enter(&directory->by_short_name, lower(directory, node->name, "."), node);
		VEC_EACH(address, &node->is.addresses)
			enter(&directory->by_address, *address, node);
	}
}

/* Private addresses, and names made from them, repeat between a cloud and the owner's network. */
static void match_by_likeness(struct directory *directory, struct machine *machine,
			      int64_t offset_ms)
{
	struct node *found[] = {
		machine->name ?
			look_up(&directory->by_short_name, lower(directory, machine->name, ".")) :
			NULL,
		look_up(&directory->by_address, machine->address),
	};

	for (size_t i = 0; i < COUNT(found) && !machine->node; i++) {
		if (found[i] && !node_is(found[i], NODE_CONTROL_PLANE) &&
		    !is_older(found[i], machine, offset_ms))
			join(machine, found[i]);
	}
}

void match_nodes(struct snapshot *snapshot, struct group *const *groups, size_t group_count,
		 int64_t now_ms, int64_t clock_offset_ms)
{
	struct directory directory = { 0 };
	VEC(struct machine *) unmatched = { 0 };

	MAP_EACH(struct node, node, &snapshot->nodes) {
		node->machine = NULL;
		if (node->exists && !node->first_seen_ms)
			node->first_seen_ms = now_ms;
	}
	for (size_t i = 0; i < group_count; i++) {
		VEC_EACH(each, &groups[i]->machines) {
			struct machine *machine = *each;
			bool is_listed = groups[i]->style == GROUP_INVENTORY;

			machine->node = NULL;
			join(machine, snapshot_node(snapshot, is_listed ? machine->name :
									  machine->node_name));
			if (!machine->node && !is_listed && machine->id &&
			    machine->state != MACHINE_GONE)
				*VEC_ADD(&unmatched) = machine;
		}
	}
	if (unmatched.count)
		fill_directory(&directory, snapshot);
	VEC_EACH(machine, &unmatched) {
		const char *id = lower(&directory, str_or((*machine)->provider_id, ""), "");

		join(*machine, look_up(&directory.by_provider_id, id));
	}
	/* Two machines cannot register under one name, so the whole name is proof. */
	VEC_EACH(machine, &unmatched) {
		if (!(*machine)->node)
			join(*machine, snapshot_node(snapshot, (*machine)->name));
	}
	VEC_EACH(machine, &unmatched)
		match_by_likeness(&directory, *machine, clock_offset_ms);
	VEC_FREE(&unmatched);
	map_free(&directory.by_provider_id);
	map_free(&directory.by_short_name);
	map_free(&directory.by_address);
	arena_free(&directory.arena);
}

static bool looks_like(const struct node *node, const struct machine *machine)
{
	return strings_have(&node->is.addresses, machine->address) ||
	       str_same_host(machine->name, node->name);
}

const struct node *match_doubt(const struct snapshot *snapshot, const struct machine *machine,
			       int64_t clock_offset_ms)
{
	const struct node *first = NULL;

	MAP_EACH(const struct node, node, &snapshot->nodes) {
		if (!node->exists || node->machine || node_is(node, NODE_VIRTUAL) ||
		    is_another_machine(node, machine) ||
		    (is_older(node, machine, clock_offset_ms) && !looks_like(node, machine)))
			continue;
		/* A dead node with nothing on it is not working, whoever it is. */
		if ((node_is(node, NODE_READY) || node->pods) &&
		    (!first || strcmp(node->name, first->name) < 0))
			first = node;
	}
	return first;
}
