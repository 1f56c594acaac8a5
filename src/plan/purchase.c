#include <inttypes.h>

#include "base/str.h"
#include "model/quantity.h"
#include "plan/planner.h"

void totals_add(int64_t totals[TOTAL_COUNT], const struct amounts *allocatable, int sign)
{
	/* No real node is near this, and the sum over a cluster stays in range. */
	const int64_t most = INT64_C(1) << 46;

	totals[TOTAL_NODES] += sign;
	totals[TOTAL_CORES] += sign * ((amounts_get(allocatable, RESOURCE_CPU) + 999) / 1000);
	totals[TOTAL_MEMORY] += sign * MIN(amounts_get(allocatable, RESOURCE_MEMORY), most);
	totals[TOTAL_GPUS] += sign * MIN(amounts_gpus(allocatable), most);
}

const char *offer_obstacle(struct planner *p, const struct offer *offer)
{
	const struct group *group = offer->group;
	int64_t backoff_left_ms = time_until(p, group->failed_ms + group->backoff_ms);

	if (offer->site->cluster->trouble)
		return say(p, "cluster %s: %s", offer->site->cluster->name,
			   offer->site->cluster->trouble);
	if (backoff_left_ms)
		return say(p, "backed off for %s: %s", duration_text(backoff_left_ms + 999).text,
			   str_or(group->failure, "it failed"));
	if (group->trouble)
		return say(p, "unavailable: %s", group->trouble);
	if (group_is_unhealthy(group, p->policy))
		return "unhealthy: too many of its nodes are not Ready";
	if (group->style != GROUP_INVENTORY && shape_resource(&group->expected, "cpu") < 0)
		return "the size of its nodes is not known; set resources";
	return NULL;
}

static void price_in_totals(int64_t totals[TOTAL_COUNT], const struct offer *offer,
			    const struct amounts *allocatable, int sign)
{
	totals_add(totals, allocatable, sign);
	totals[TOTAL_COST] += sign * offer->group->cost_per_hour;
}

static bool within_totals(const struct planner *p, const struct offer *offer,
			  const struct mould *mould, struct buf *why)
{
	static const char *const keys[] = { "max-nodes-total", "cores-total", "memory-total",
					    "gpu-total" };
	int64_t more[TOTAL_COUNT] = { 0 };

	price_in_totals(more, offer, mould->is.allocatable, 1);
	for (enum total total = 0; total < TOTAL_COUNT; total++) {
		int64_t most = p->policy->limits[total].most;

		if (!more[total] || p->totals[total] + more[total] <= most)
			continue;
		if (total == TOTAL_COST)
			return fit_refuse(
				why,
				"one more, at %s an hour, would pass max-cost-per-hour (%s of %s)",
				money_text(more[total]).text, money_text(p->totals[total]).text,
				money_text(most).text);
		return fit_refuse(why, "one more would pass %s (%s)", keys[total],
				  quantity_text(total == TOTAL_MEMORY ? "memory" : "", most).text);
	}
	return true;
}

/* Why one more such machine may not be had now, appended to `why` if given. */
static bool purchase_allowed(const struct planner *p, const struct offer *offer,
			     const struct mould *mould, struct buf *why)
{
	const struct offer *head = offer->head;
	bool revives = offer->bought < offer->dead_places;

	if (offer->obstacle)
		return fit_refuse(why, "%s", offer->obstacle);
	if (head->held - revives >= head->bounds.most)
		return fit_refuse(why, "at its max of %" PRId64 "%s", head->bounds.most,
				  head->bounds.most != offer->group->max ? " (by its schedule)" :
									   "");
	if (p->purchases.count >= (size_t)p->policy->max_nodes_per_scale_up)
		return fit_refuse(why, "max-nodes-per-scaleup (%d) is reached for this step",
				  p->policy->max_nodes_per_scale_up);
	return revives || within_totals(p, offer, mould, why);
}

static void account(struct planner *p, const struct purchase *bought, int sign)
{
	struct offer *offer = bought->seat->offer;

	offer->bought += sign;
	offer->head->size += sign;
	if (bought->sleeper)
		bought->sleeper->taken = sign > 0;
	if (!bought->revives) {
		offer->head->held += sign;
		price_in_totals(p->totals, offer, bought->seat->slot->is->allocatable, sign);
	}
}

static struct seat *try_mould(struct planner *p, struct offer *offer, struct sleeper *sleeper,
			      const struct pod *pod, struct buf *why)
{
	const struct mould *mould = sleeper ? sleeper->mould : offer->mould;
	struct trial *trial = &offer->site->trial;
	size_t before = trial_mark(trial);
	struct purchase bought = { NULL, sleeper, offer->bought < offer->dead_places, p->cause,
				   p->set };
	struct slot *slot;

	/* To people, that the pod would not fit says more than that the group is full. */
	if (!why && !purchase_allowed(p, offer, mould, NULL))
		return NULL;
	if (sleeper && sleeper->seat)
		trial_set_state(trial, sleeper->seat->slot, SLOT_GONE);
	slot = trial_add_mould(trial, mould, sleeper ? sleeper->machine->name : NULL, NULL);
	if ((pod && fit_pod(trial, pod, slot, why) != FIT_YES) ||
	    (why && !purchase_allowed(p, offer, mould, why))) {
		trial_undo(trial, before);
		return NULL;
	}
	bought.seat = seat_add(p, offer->site, slot, (struct seat){ SEAT_BOUGHT, offer });
	*VEC_ADD(&p->purchases) = bought;
	account(p, &bought, 1);
	return bought.seat;
}

static bool can_wake(struct planner *p, const struct sleeper *sleeper, struct buf *why)
{
	const struct machine *machine = sleeper->machine;
	int64_t wait_ms = time_until(p, machine->left_alone_until_ms);

	if (wait_ms)
		return fit_refuse(why, "skipped for %s: %s", duration_text(wait_ms + 999).text,
				  str_or(machine->trouble, "it failed"));
	if (machine->unreachable)
		return fit_refuse(why, "%s", machine->unreachable);
	if (node_is(machine->node, NODE_CORDONED))
		return fit_refuse(why, "its node is cordoned");
	if (shape_resource(&machine->expected, "cpu") < 0)
		return fit_refuse(why, "its size is not known; set resources");
	return true;
}

static void explain_none_left(struct offer *offer, const struct pod *pod, struct buf *why)
{
	struct trial *trial = &offer->site->trial;
	size_t before = trial_mark(trial);
	bool would_fit = true;

	if (pod && offer->sleepers.count) {
		const struct mould *largest =
			offer->sleepers.items[offer->sleepers.count - 1].mould;

		would_fit = fit_pod(trial, pod, trial_add_mould(trial, largest, NULL, NULL), why) ==
			    FIT_YES;
		trial_undo(trial, before);
	}
	if (would_fit)
		fit_refuse(why, "%s",
			   str_or(offer->obstacle, "none of its machines is left to wake"));
}

struct seat *purchase(struct planner *p, struct offer *offer, const struct pod *pod,
		      struct buf *why)
{
	size_t why_length = why ? why->length : 0;
	bool any_asleep = false;

	if (offer->group->style != GROUP_INVENTORY) {
		if (offer->obstacle && shape_resource(&offer->group->expected, "cpu") < 0)
			pod = NULL;
		return try_mould(p, offer, NULL, pod, why);
	}
	/* The reason left standing is the largest machine's. */
	VEC_EACH(sleeper, &offer->sleepers) {
		struct seat *seat;

		if (sleeper->taken)
			continue;
		any_asleep = true;
		if (why) {
			buf_truncate(why, why_length);
			buf_printf(why, "%s: ", sleeper->machine->name);
		}
		if (can_wake(p, sleeper, why) && (seat = try_mould(p, offer, sleeper, pod, why)))
			return seat;
	}
	if (why && !any_asleep)
		explain_none_left(offer, pod, why);
	return NULL;
}

void settle(struct planner *p, struct demand *demand, struct seat *seat, const struct pod *pod)
{
	trial_place(&seat->site->trial, seat->slot, pod);
	seat->for_burst |= seat->kind == SEAT_BOUGHT && seat->site != demand->home;
	demand->seat = seat;
	*VEC_ADD(&p->settled) = demand;
}

struct mark mark_now(struct planner *p, struct site *only)
{
	struct mark mark = { .site = only,
			     .purchases = p->purchases.count,
			     .settled = p->settled.count };

	if (only) {
		mark.trial = trial_mark(&only->trial);
		return mark;
	}
	mark.trials = ARENA_ARRAY(&p->arena, size_t, p->in->cluster_count);
	SITES_EACH(site, p)
		mark.trials[site - p->sites] = trial_mark(&site->trial);
	return mark;
}

void undo_to(struct planner *p, struct mark mark)
{
	while (p->settled.count > mark.settled)
		p->settled.items[--p->settled.count]->seat = NULL;
	while (p->purchases.count > mark.purchases)
		account(p, &p->purchases.items[--p->purchases.count], -1);
	SITES_EACH(site, p) {
		if (mark.site && site != mark.site)
			continue;
		trial_undo(&site->trial, mark.site ? mark.trial : mark.trials[site - p->sites]);
		while (site->seats.count > site->trial.slots.count)
			*VEC_ADD(&p->spare_seats) = site->seats.items[--site->seats.count];
	}
}

static struct order *order_for(struct planner *p, const struct purchase *bought)
{
	struct group *group = bought->seat->offer->group;
	struct order *order;

	VEC_EACH(known, &p->plan->orders) {
		if (known->group == group && known->cause == bought->cause &&
		    known->set == bought->set)
			return known;
	}
	order = VEC_ADD_IN(&p->plan->arena, &p->plan->orders);
	*order = (struct order){ .group = group, .cause = bought->cause, .set = bought->set };
	return order;
}

void purchases_to_orders(struct planner *p)
{
	/* A node that was about to go comes first; the next plan buys what is still missing. */
	if (p->rescued) {
		time_until(p, p->in->now_ms + 1);
		return;
	}
	VEC_EACH(bought, &p->purchases) {
		struct order *order = order_for(p, bought);
		const struct slot *slot = bought->seat->slot;

		order->count++;
		order->pods += (int)(slot->placed.count - slot->daemons);
		order->for_burst |= bought->seat->for_burst;
		if (bought->sleeper)
			*VEC_ADD_IN(&p->plan->arena, &order->wake) = bought->sleeper->machine;
	}
	if (p->purchases.count >= (size_t)p->policy->max_nodes_per_scale_up)
		time_until(p, p->in->now_ms + SECOND_MS);
}
