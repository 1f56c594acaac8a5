#include "fleet/deadline.h"

#include "fleet/life.h"

#define GATE_PATIENCE_MS (5 * MINUTE_MS)
/* A second deletion can lower a count twice, and lists lag: so it is very late. */
#define ACCEPTED_DELETION_MS (10 * MINUTE_MS)

const char *machine_awaits(const struct machine *machine, struct arena *arena)
{
	if (machine->old_boot_id)
		return "it has not started again";
	return node_awaits(machine->node, machine_shape(machine),
			   &fleet_of(machine)->settings->policy.taints, arena);
}

static bool has_passed(const struct machine *machine, int64_t moment_ms)
{
	if (now_ms() < moment_ms)
		tick_at(&fleet_of(machine)->ticker, moment_ms);
	return now_ms() >= moment_ms;
}

static void check_arrival(struct machine *machine)
{
	const struct group *group = machine->group;
	const struct group_policy *policy = &group->settings->policy;
	int64_t began_ms = machine->ours ? machine->born_ms : machine->since_ms;
	int64_t due_ms = began_ms + policy->provision_ms;
	struct arena arena = { 0 };
	struct err err;

	if (machine->state == MACHINE_STARTING && machine->starting.joined_ms)
		due_ms = MIN(due_ms, machine->starting.joined_ms + policy->startup_ms);
	/* A place in an order whose outcome is still open may yet be ordered again. */
	if (machine_is_place(machine) && group->link->pool.order.to && group->link->is_listed)
		return;
	if (!has_passed(machine, due_ms))
		return;
	err_set(&err, ERR_TIMEOUT, "not usable after %s: %s",
		duration_text(now_ms() - began_ms).text,
		machine_key(machine) ? str_or(machine_awaits(machine, &arena), "it is late") :
				       "its provider never delivered it");
	life_step(machine, EVENT_TIMED_OUT, &err);
	machine_list_soon(machine);
	arena_free(&arena);
}

static int64_t removal_wait_ms(const struct machine *machine)
{
	int64_t settle_ms = machine->group->link->settle_ms;
	bool is_last =
		machine->state == MACHINE_STOPPING || machine->removal.tries >= MAX_REMOVAL_TRIES;

	if (machine->server && is_last && !machine->removal.cuts_power)
		return machine->group->settings->shutdown_timeout_ms;
	if (machine->server || machine->sighting.seen == SEEN_REMNANT)
		return settle_ms;
	/* Twice, so that its Node too has had the time to show whether the request arrived. */
	return machine->state == MACHINE_STOPPING ? ACCEPTED_DELETION_MS : 2 * settle_ms;
}

/* It is overdue only on the word of a list that was asked for after its time was up. */
static void check_removal(struct machine *machine)
{
	const struct group *group = machine->group;
	int64_t due_ms =
		MAX(machine->since_ms, machine->link->changed_ms) + removal_wait_ms(machine);
	bool lives_on = machine_node_is_up(machine) &&
			machine->sighting.last_ms >= machine->since_ms + ACCEPTED_DELETION_MS;

	if (machine->link->change || machine->sighting.seen == SEEN_DELETING ||
	    machine->sighting.last_ms < due_ms)
		return;
	/* If the count no longer includes it, the removal has arrived, unless it plainly lives. */
	if (!group->kind->has_count || group->link->pool.counts_leaving || lives_on)
		life_step(machine, EVENT_TIMED_OUT, NULL);
}

void deadline_check(struct machine *machine)
{
	switch (machine->state) {
	case MACHINE_PLANNED:
	case MACHINE_ORDERED:
	case MACHINE_STARTING:
		check_arrival(machine);
		break;
	case MACHINE_DRAINED:
	case MACHINE_RETRYING:
		if (!machine->link->change &&
		    has_passed(machine, machine->since_ms + GATE_PATIENCE_MS))
			life_step_because(machine, EVENT_TIMED_OUT,
					  "its removal could not be sent");
		break;
	case MACHINE_REMOVING:
	case MACHINE_STOPPING:
		check_removal(machine);
		break;
	default:
		break;
	}
}
