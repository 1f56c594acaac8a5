#include <stdlib.h>

#include "base/str.h"
#include "fit/parts.h"

struct step {
	enum { STEP_ADD, STEP_PLACE, STEP_STATE } kind;
	enum slot_state old_state;
	struct slot *slot;
};

void trial_init(struct trial *trial, const struct snapshot *snapshot)
{
	*trial = (struct trial){ .snapshot = snapshot, .resources = resource_count() };
}

static void free_slot(struct slot *slot)
{
	VEC_FREE(&slot->placed);
	free(slot);
}

void trial_free(struct trial *trial)
{
	crowd_free(trial);
	VEC_EACH(slot, &trial->slots)
		free_slot(*slot);
	VEC_EACH(slot, &trial->spare_slots)
		free_slot(*slot);
	VEC_FREE(&trial->slots);
	VEC_FREE(&trial->spare_slots);
	VEC_FREE(&trial->journal);
	arena_free(&trial->arena);
}

bool slot_has_pods(const struct slot *slot)
{
	return slot->state == SLOT_OPEN || slot->state == SLOT_CLOSED;
}

bool tenant_step(const struct slot *slot, struct tenant *tenant)
{
	tenant->pod = tenant->next_real;
	if (tenant->pod)
		tenant->next_real = tenant->pod->next;
	else if (tenant->next_placed < slot->placed.count)
		tenant->pod = slot->placed.items[tenant->next_placed++];
	return tenant->pod != NULL;
}

static void give(struct slot *slot, const struct amounts *amounts, int sign)
{
	for (int64_t i = 0; i < amounts->count; i++) {
		int64_t *free = &slot->free[amounts->items[i].resource];

		/* Pods bound by name can oversubscribe a node without limit. */
		*free = MAX(*free + sign * amounts->items[i].value, INT64_MIN / 2);
	}
}

/* Estimates add and drop thousands of slots, so those dropped are used again. */
static struct slot *new_slot(struct trial *trial, const struct node_facts *facts,
			     const struct node *node)
{
	struct slot *slot;

	if (trial->spare_slots.count)
		slot = trial->spare_slots.items[--trial->spare_slots.count];
	else
		slot = xcalloc(1, sizeof(*slot) + (size_t)trial->resources * sizeof(*slot->free));
	*slot = (struct slot){ .is = facts, .node = node, .placed = slot->placed };
	slot->placed.count = 0;
	slot->index = trial->slots.count;
	for (int i = 0; i < trial->resources; i++)
		slot->free[i] = 0;
	give(slot, facts->allocatable, 1);
	if (node) {
		slot->name = node->name;
		slot->pods = node->pods;
	}
	for (const struct pod *pod = slot->pods; pod; pod = pod->next)
		give(slot, pod->requests, -1);
	*VEC_ADD(&trial->slots) = slot;
	*VEC_ADD(&trial->journal) = (struct step){ .kind = STEP_ADD, .slot = slot };
	return slot;
}

struct slot *trial_add_node(struct trial *trial, const struct node *node, enum slot_state state)
{
	struct slot *slot = new_slot(trial, &node->is, node);

	slot->state = state;
	crowd_count_slot(trial, slot, 1);
	return slot;
}

/* A DaemonSet's pods are named after it. */
static bool runs_already(const struct slot *slot, const struct pod *daemon)
{
	for (const struct pod *pod = slot->pods; pod; pod = pod->next) {
		if (pod->flags & POD_DAEMON && pod->namespace == daemon->namespace &&
		    str_after(str_after(pod->name, daemon->name), "-"))
			return true;
	}
	return false;
}

struct slot *trial_add_mould(struct trial *trial, const struct mould *mould, const char *name,
			     const struct node *joining)
{
	struct slot *slot = new_slot(trial, &mould->is, joining);

	slot->name = name;
	slot->shape = mould->shape;
	crowd_count_slot(trial, slot, 1);
	VEC_EACH(daemon, &mould->daemons) {
		if (!runs_already(slot, *daemon))
			trial_place(trial, slot, *daemon);
	}
	slot->daemons = slot->placed.count;
	return slot;
}

static void change_state(struct trial *trial, struct slot *slot, enum slot_state state)
{
	crowd_count_slot(trial, slot, -1);
	slot->state = state;
	crowd_count_slot(trial, slot, 1);
}

void trial_set_state(struct trial *trial, struct slot *slot, enum slot_state state)
{
	*VEC_ADD(&trial->journal) = (struct step){ STEP_STATE, slot->state, slot };
	change_state(trial, slot, state);
}

void trial_place(struct trial *trial, struct slot *slot, const struct pod *pod)
{
	crowd_count_pod(trial, slot, pod, 1);
	*VEC_ADD(&slot->placed) = pod;
	give(slot, pod->requests, -1);
	*VEC_ADD(&trial->journal) = (struct step){ .kind = STEP_PLACE, .slot = slot };
}

size_t trial_mark(const struct trial *trial)
{
	return trial->journal.count;
}

void trial_undo(struct trial *trial, size_t mark)
{
	while (trial->journal.count > mark) {
		struct step step = trial->journal.items[--trial->journal.count];
		struct slot *slot = step.slot;

		if (step.kind == STEP_STATE) {
			change_state(trial, slot, step.old_state);
		} else if (step.kind == STEP_PLACE) {
			const struct pod *pod = slot->placed.items[slot->placed.count - 1];

			crowd_count_pod(trial, slot, pod, -1);
			give(slot, pod->requests, 1);
			slot->placed.count--;
		} else {
			crowd_count_slot(trial, slot, -1);
			crowd_forget_slot(trial, slot);
			trial->slots.count--;
			*VEC_ADD(&trial->spare_slots) = slot;
		}
	}
}

void mould_init(struct mould *mould, const struct shape *shape, const struct snapshot *snapshot)
{
	struct slot bare = { .is = &mould->is, .shape = shape };

	*mould = (struct mould){ .shape = shape };
	node_facts_from_shape(&mould->is, shape);
	TABLE_EACH(const struct record, set, &snapshot->records[KIND_DAEMON_SET]) {
		if (fit_node_rules(set->pod->rules, &bare, NULL))
			*VEC_ADD(&mould->daemons) = set->pod;
	}
}

void mould_free(struct mould *mould)
{
	node_facts_free(&mould->is);
	VEC_FREE(&mould->daemons);
}
