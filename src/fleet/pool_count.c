#include "fleet/pool_count.h"

#include "fleet/backoff.h"
#include "fleet/life.h"

#define MAX_PLACES 20000
/* After so many settle-times of doubt, pods are better served by another group. */
#define PATIENCE_SETTLES 2

struct census {
	int standing; /* machines that we have not sent away */
	int listed;   /* those of them that the list has */
	int places, dead_places;
	int leaving;
};

static struct census take_census(const struct group *group)
{
	struct census census = { .standing = group->strays };

	VEC_EACH(each, &group->machines) {
		const struct machine *machine = *each;
		enum seen seen = machine->sighting.seen;

		if (machine_is_place(machine)) {
			census.places++;
			census.dead_places += machine_is_dead_place(machine);
		} else if (!machine->id || !machine_is_billed(machine) ||
			   machine->state == MACHINE_DELETING) {
			continue;
		} else if (machine_was_sent_away(machine)) {
			census.leaving++;
		} else {
			census.standing++;
			census.listed += seen == SEEN_ON || seen == SEEN_FAILED;
		}
	}
	return census;
}

int pool_expected_count(const struct group *group)
{
	struct census census = take_census(group);

	return census.standing + census.places;
}

void pool_withdraw_places(struct group *group, enum machine_state state, int count)
{
	for (size_t i = group->machines.count; i-- > 0 && count > 0;) {
		struct machine *machine = group->machines.items[i];

		if (machine->state == state && machine_is_place(machine)) {
			life_step(machine, EVENT_ORDER_WITHDRAWN, NULL);
			count--;
		}
	}
}

void pool_fail_places(struct group *group, const struct err *err, int64_t ordered_before_ms)
{
	VEC_EACH(machine, &group->machines) {
		if (machine_is_place(*machine) && (*machine)->born_ms <= ordered_before_ms)
			life_step(*machine, EVENT_ORDER_FAILED, err);
	}
}

void pool_close_order(struct group *group)
{
	struct open_order *order = &group->link->pool.order;

	/* Or a restart would send it again, perhaps after its machines have come and gone. */
	group->link->fleet->must_save |= order->to != 0;
	xstrset(&order->error, NULL);
	*order = (struct open_order){ 0 };
}

void pool_inherit_order(struct group *group, int from, int to, int tries)
{
	struct pool_link *pool = &group->link->pool;
	int64_t settles_at_ms = now_ms() + group->link->settle_ms;

	pool->least = to;
	pool->least_until_ms = settles_at_ms;
	if (from >= to)
		return;
	pool_close_order(group);
	pool->order = (struct open_order){ .from = from,
					   .to = to,
					   .is_inherited = true,
					   .tries = MAX(tries, 1),
					   .settles_at_ms = settles_at_ms };
	pool->hold_until_ms = settles_at_ms;
}

/* The same count again is harmless, if every place in it has been held against the limits. */
static bool may_be_repeated(const struct group *group)
{
	const struct pool_link *pool = &group->link->pool;
	const struct open_order *order = &pool->order;
	struct census census = take_census(group);

	return pool->count == order->from && order->to - order->from <= census.places &&
	       order->tries < MAX_ORDER_TRIES && !order->serial;
}

/* Returns whether its outcome is known now. */
static bool judge_order(struct group *group)
{
	struct group_link *link = group->link;
	struct open_order *order = &link->pool.order;
	struct err err;

	if (!order->tries)
		return false;
	if (link->pool.count >= order->to) {
		/* The one request that was out has arrived. */
		if (order->tries == 1)
			link->pool.hold_until_ms = 0;
	} else if (link->listed_ms < order->settles_at_ms) {
		if (may_be_repeated(group))
			order->serial = ++link->fleet->serial;
		return false;
	} else {
		err_set(&err, ERR_UNSURE, "an order had no effect: %s",
			str_or(order->error, "no reply came"));
		if (!order->is_inherited)
			group_back_off(group, &err, 0);
		pool_withdraw_places(group, MACHINE_ORDERED, order->to - order->from);
	}
	pool_close_order(group);
	return true;
}

static void note_smaller(struct group *group, int proven)
{
	struct arena arena = { 0 };
	struct conflict found = {
		.kind = CONFLICT_SMALLER,
		.message = arena_printf(&arena,
					"its provider gives a count of %d, but it has %d machine%s",
					group->link->pool.count, proven, str_plural(proven)),
		.fix = "if that lasts, raise the count at the provider, or annotate the Nodes that "
		       "have left the pool with " ANNOTATION_UNMANAGED "=true",
	};

	VEC_EACH(machine, &group->machines) {
		if (!found.node_name && (*machine)->node)
			found.node_name = (*machine)->node->name;
	}
	if (conflict_set(&group->conflict, &found))
		log_warning("group %s: %s; %s", group->name, found.message, found.fix);
	arena_free(&arena);
}

/* What the pool is still to get is on its way, whoever asked. */
static void square_places(struct group *group, const struct census *census)
{
	int unfilled = MIN(MAX(group->link->pool.count - census->standing, 0), MAX_PLACES);
	int surplus = census->places - unfilled;

	pool_withdraw_places(group, MACHINE_FAILED, surplus);
	pool_withdraw_places(group, MACHINE_ORDERED, surplus - census->dead_places);
	for (; surplus < 0 && !group->settings->is_orphan; surplus++) {
		machine_new(group, MACHINE_ORDERED);
		group->link->fleet->has_found_more = true;
	}
}

static bool is_believed(struct group *group, const struct census *census)
{
	struct group_link *link = group->link;
	struct pool_link *pool = &link->pool;
	int expected = census->standing + census->places;
	int64_t asked_ms = link->listed_ms;

	if (pool->count >= expected)
		pool->low_since_ms = 0;
	else if (!pool->low_since_ms)
		pool->low_since_ms = asked_ms;
	if (pool->is_unsettled || (pool->count < pool->least && asked_ms < pool->least_until_ms))
		return false;
	if (pool->count > expected)
		return !census->leaving && asked_ms >= pool->lowered_ms + link->settle_ms;
	return pool->count == expected || asked_ms >= pool->low_since_ms + link->settle_ms;
}

static bool judge_list(struct group *group)
{
	struct pool_link *pool = &group->link->pool;
	bool order_is_open = pool->order.to && !judge_order(group);
	struct census census = take_census(group);
	int proven = MAX(group_proven(group), census.listed);

	pool->counts_leaving = census.leaving &&
			       pool->count > census.standing + census.places - census.dead_places;
	if (pool->count < proven && !group->settings->is_orphan) {
		note_smaller(group, proven);
		return false;
	}
	if (group_is_smaller(group))
		conflict_set(&group->conflict, NULL);
	if (order_is_open || !is_believed(group, &census))
		return false;
	square_places(group, &census);
	group->pool.count = pool->count;
	group->pool.is_absent = pool->is_absent;
	group->known = true;
	return true;
}

void pool_judge_count(struct group *group)
{
	struct group_link *link = group->link;
	struct pool_link *pool = &link->pool;
	int64_t patience_ms = PATIENCE_SETTLES * link->settle_ms;

	group->pool.is_trusted = false;
	if (!link->is_listed || !pool->is_current)
		return;
	group->pool.is_trusted = judge_list(group);
	if (group->pool.is_trusted || pool->order.to)
		pool->untrusted_since_ms = 0;
	else if (!pool->untrusted_since_ms)
		pool->untrusted_since_ms = link->listed_ms;
	group->hold = NULL;
	if (group_is_smaller(group))
		group->hold = "its provider's count is below its machines";
	else if (pool->untrusted_since_ms &&
		 link->listed_ms - pool->untrusted_since_ms > patience_ms)
		group->hold = "its provider's count has not settled";
	if (!group->pool.is_trusted && !pool->was_hurried)
		group_list_soon(group);
	pool->was_hurried = !group->pool.is_trusted;
}
