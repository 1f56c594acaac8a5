/* Squaring a provider's list with the machines that we know of. */
#include "ctl/ctl.h"

#define MAX_UNFILLED 20000
/* Between our clock and the provider's, when it says when an order failed. */
#define FILL_CLOCK_SLACK_MS (2 * SECOND_MS)
#define MAX_RESENDS 2

static bool is_place(const struct machine *machine)
{
	return !machine->id && machine->group->style == GROUP_POOL;
}

static bool is_unsent(const struct machine *machine)
{
	return machine->state == MACHINE_ORDERED && !machine->errand->sent &&
	       !machine->errand->tries;
}

void fleet_withdraw_unsent(struct fleet *fleet)
{
	struct group *group = fleet->group;

	for (size_t i = group->machines.count; i-- > 0;) {
		struct machine *machine = group->machines.items[i];

		if (is_unsent(machine) && machine->id)
			machine_become(machine, MACHINE_ASLEEP);
		else if (is_unsent(machine))
			machine_drop(machine);
	}
}

void fleet_fail_unfilled(struct fleet *fleet, const struct err *err, int64_t ordered_before_ms)
{
	VEC_EACH(machine, &fleet->group->machines) {
		if (is_place(*machine) && (*machine)->errand->sent &&
		    (*machine)->born_ms <= ordered_before_ms)
			machine_fail(*machine, err);
	}
}

/* The oldest order is the one that has been filled; failing that, one that we had given up on. */
static struct machine *find_place(const struct group *group)
{
	struct machine *best = NULL;

	VEC_EACH(machine, &group->machines) {
		if (is_place(*machine) && (!best || (best->state != MACHINE_ORDERED &&
						     (*machine)->state == MACHINE_ORDERED)))
			best = *machine;
	}
	return best;
}

static struct machine *adopt(struct fleet *fleet, const struct instance *instance)
{
	struct machine *machine =
		instance->state == INSTANCE_DELETING ? NULL : find_place(fleet->group);

	if (machine && machine->state == MACHINE_FAILED) {
		machine->ours = false;
		machine_become(machine, MACHINE_STARTING);
	} else if (!machine) {
		machine = machine_new(fleet, MACHINE_UNKNOWN);
		machine->born_ms =
			instance->created_unix_ms ?
				MIN(instance->created_unix_ms - fleet->ctl->clock_offset_ms,
				    now_ms()) :
				0;
	}
	machine->errand->changed_ms = now_ms();
	return machine;
}

/* A list that was asked for before a request ended may or may not show its effect. */
static bool crossed_with_request(const struct machine *machine)
{
	const struct errand *errand = machine->errand;

	return (errand->op && !errand->accepted) ||
	       (machine->group->style == GROUP_NAMED &&
		errand->changed_ms > errand->fleet->look_started_ms);
}

/* Returns how many count toward a pool's target. */
static int note_instances(struct fleet *fleet, const struct listing *listing)
{
	struct group *group = fleet->group;
	struct arena arena = { 0 };
	struct map known = { 0 };
	int live = 0;

	VEC_EACH(machine, &group->machines) {
		const char *key = group->style == GROUP_NAMED ? (*machine)->name : (*machine)->id;

		(*machine)->errand->listed = false;
		if (key)
			map_put(&known, arena_strdup(&arena, key), *machine);
	}
	VEC_EACH(instance, &listing->instances) {
		const char *key = group->style == GROUP_NAMED ?
					  str_or(instance->name, instance->id) :
					  instance->id;
		struct machine *machine = map_get(&known, key);
		bool is_new = !machine;

		if (is_new) {
			machine = adopt(fleet, instance);
			map_put(&known, key, machine);
		}
		if (machine->errand->listed)
			continue;
		machine->errand->listed = true;
		live += instance->state != INSTANCE_DELETING;
		if (is_new && group->style == GROUP_NAMED)
			xstrset(&machine->name, key);
		if (is_new || !crossed_with_request(machine))
			machine_note_seen(machine, instance);
		/* It was removed, so this list's count may be from before that. */
		if (instance->state != INSTANCE_DELETING &&
		    (machine->state == MACHINE_GONE ||
		     (machine->state == MACHINE_REMOVING && machine->errand->sent)))
			fleet->target_is_trusted = false;
	}
	map_free(&known);
	arena_free(&arena);
	return live;
}

static void note_absences(struct fleet *fleet)
{
	VEC_EACH(each, &fleet->group->machines) {
		struct machine *machine = *each;
		bool may_exist = machine->id ||
				 (machine->state == MACHINE_REMOVING && machine->errand->sent) ||
				 (machine->state == MACHINE_ORDERED && machine->errand->sent);

		if (!machine->errand->listed && !is_place(machine) && may_exist &&
		    !machine->errand->op && !crossed_with_request(machine))
			machine_note_missing(machine);
	}
}

static void drop_one_place(struct group *group)
{
	struct machine *victim = NULL;

	VEC_EACH(machine, &group->machines) {
		if (is_place(*machine) && !is_unsent(*machine) &&
		    (!victim || victim->state != MACHINE_FAILED))
			victim = *machine;
	}
	machine_drop(victim);
}

/* What the pool is still to get is on its way whoever asked, and serves our unsent orders too. */
static void square_places(struct fleet *fleet, int unfilled)
{
	int places = 0;

	VEC_EACH(machine, &fleet->group->machines)
		places += is_place(*machine) && !is_unsent(*machine);
	for (; places > unfilled; places--)
		drop_one_place(fleet->group);
	VEC_EACH(machine, &fleet->group->machines) {
		if (places < unfilled && is_unsent(*machine)) {
			(*machine)->errand->sent = true;
			places++;
		}
	}
	for (; places < unfilled; places++)
		machine_new(fleet, MACHINE_ORDERED)->errand->sent = true;
}

/* Returns whether the count is older than our last write. */
static bool judge_target(struct fleet *fleet, int target)
{
	bool has_settled = now_ms() >= fleet->settles_at_ms;
	struct err err;

	if (!fleet->is_unsure)
		return target < fleet->least_target && !has_settled;
	if (target >= fleet->least_target) {
		/* The one request that was out has arrived. */
		if (!fleet->resends)
			fleet->hold_until_ms = 0;
	} else if (!has_settled) {
		fleet->resend = target == fleet->unsure_from && fleet->resends < MAX_RESENDS;
		return true;
	} else {
		err_set(&err, ERR_UNSURE, "an order had no effect: %s",
			str_or(fleet->unsure_error, "no reply came"));
		fleet_back_off(fleet, &err, 0);
	}
	fleet->is_unsure = fleet->resend = false;
	return false;
}

static void note_count(struct fleet *fleet, const struct listing *listing, int live)
{
	bool awaits_absence = false;

	VEC_EACH(machine, &fleet->group->machines)
		awaits_absence |= (*machine)->id && !(*machine)->errand->listed &&
				  (*machine)->state != MACHINE_GONE;
	if (judge_target(fleet, listing->target) || listing->unsettled)
		fleet->target_is_trusted = false;
	if (!fleet->target_is_trusted)
		return;
	fleet->target = listing->target;
	fleet->absent = listing->absent;
	/* A machine that is missing from the list may be its own unfilled place. */
	if (!awaits_absence)
		square_places(fleet, MIN(MAX(listing->target - live, 0), MAX_UNFILLED));
	if (listing->fill.kind)
		fleet_fail_unfilled(fleet, &listing->fill,
				    listing->fill_unix_ms - fleet->ctl->clock_offset_ms +
					    FILL_CLOCK_SLACK_MS);
}

void reconcile(struct fleet *fleet, const struct listing *listing)
{
	int live;

	fleet->target_is_trusted = true;
	live = note_instances(fleet, listing);
	note_absences(fleet);
	if (fleet->group->style == GROUP_POOL)
		note_count(fleet, listing, live);
}
