#include "model/group.h"

#include <stdlib.h>

#include "base/str.h"

const char *const machine_state_names[] = {
	"ordered",  "starting", "usable", "failed",  "draining",
	"removing", "gone",	"asleep", "unknown", NULL,
};

const char *const removal_reason_names[] = {
	"empty", "underutilized", "unready", "moved-back", "released", NULL,
};

struct machine *group_add_machine(struct group *group, enum machine_state state, int64_t now_ms)
{
	struct machine *machine = xcalloc(1, sizeof(*machine));

	*machine = (struct machine){ .group = group, .state = state };
	machine->since_ms = machine->born_ms = now_ms;
	*VEC_ADD(&group->machines) = machine;
	return machine;
}

void group_drop_machine(struct group *group, struct machine *machine)
{
	size_t i = group->machines.count - 1;

	while (group->machines.items[i] != machine)
		i--;
	VEC_REMOVE(&group->machines, i);
	free(machine->id);
	free(machine->name);
	free(machine->provider_id);
	free(machine->address);
	free(machine->node_name);
	free(machine->set);
	free(machine->trouble);
	free(machine->unreachable);
	free(machine->futility);
	shape_free(&machine->declared);
	shape_free(&machine->learned);
	shape_free(&machine->expected);
	free(machine);
}

void group_free(struct group *group)
{
	while (group->machines.count)
		group_drop_machine(group, group->machines.items[group->machines.count - 1]);
	VEC_FREE(&group->machines);
	shape_free(&group->described);
	shape_free(&group->declared);
	shape_free(&group->learned);
	shape_free(&group->expected);
	free(group->failure);
}

int group_count(const struct group *group, enum machine_state state)
{
	int count = 0;

	VEC_EACH(machine, &group->machines)
		count += (*machine)->state == state;
	return count;
}

int group_size(const struct group *group)
{
	int size = 0;

	VEC_EACH(machine, &group->machines)
		size += machine_is_coming(*machine) || (*machine)->state == MACHINE_USABLE;
	return size;
}

struct range group_bounds(const struct group *group, int minute_of_week)
{
	const struct window *window = schedule_window(&group->schedule, minute_of_week);
	struct range bounds = { group->min, group->max };

	if (window && window->min >= 0)
		bounds.least = window->min;
	if (window && window->max >= 0)
		bounds.most = window->max;
	bounds.least = MIN(bounds.least, bounds.most);
	return bounds;
}

bool group_is_unhealthy(const struct group *group, const struct policy *policy)
{
	int64_t unready = 0;

	VEC_EACH(machine, &group->machines)
		unready += (*machine)->state == MACHINE_USABLE && (*machine)->unready_ms;
	return unready > policy->ok_unready_count &&
	       unready * 100 >
		       (int64_t)policy->max_unready_percent * group_count(group, MACHINE_USABLE);
}

int64_t group_cost_per_hour(const struct group *group)
{
	int64_t cost = 0;

	VEC_EACH(machine, &group->machines)
		cost += machine_is_billed(*machine) ? group->cost_per_hour : 0;
	return cost;
}

const char *machine_label(const struct machine *machine)
{
	return str_or(machine->node_name,
		      str_or(machine->name, str_or(machine->id, "a new machine")));
}

const struct shape *machine_shape(const struct machine *machine)
{
	return machine->group->style == GROUP_INVENTORY ? &machine->expected :
							  &machine->group->expected;
}

bool machine_is_coming(const struct machine *machine)
{
	return machine->state == MACHINE_ORDERED || machine->state == MACHINE_STARTING;
}

bool machine_is_billed(const struct machine *machine)
{
	return machine->state != MACHINE_ASLEEP && machine->state != MACHINE_GONE;
}

bool machine_is_dead_place(const struct machine *machine)
{
	return machine->state == MACHINE_FAILED && machine->group->style == GROUP_POOL &&
	       !machine->id;
}
