/*
 * Moving work from a fallback group to a preferred one. The preferred machine is started first,
 * and only when it is usable is anything evicted.
 */
#include "plan/planner.h"

struct preference {
	int above_priority;
	enum seat_kind kind;
};

/* Nodes of no group are the owner's, and are there anyway. */
static bool is_preferred(const struct seat *seat, const void *context)
{
	const struct preference *preference = context;

	return seat->kind == preference->kind && !seat->reserved && !seat->released &&
	       (!seat->offer || seat->offer->group->priority > preference->above_priority);
}

/* Work stays put for a while after it arrived, and after a preferred group failed or shrank. */
static int64_t hold_off_ms(struct planner *p, const struct seat *seat)
{
	const struct group *group = seat->offer->group;
	int64_t since_ms = seat->machine->usable_ms;

	OFFERS_EACH(offer, p) {
		if (offer->site == seat->site && offer->group->priority > group->priority)
			since_ms = MAX(since_ms,
				       MAX(offer->group->failed_ms, offer->group->removed_ms));
	}
	return time_until(p, since_ms + group->policy.move_back_delay_ms);
}

static bool all_seated(const struct demands *movers)
{
	VEC_EACH(mover, movers) {
		if (!(*mover)->seat)
			return false;
	}
	return true;
}

/* The pods that wait for such a machine would take the preferred one, and leave it unused. */
static bool fallback_is_coming(const struct site *site, int priority)
{
	VEC_EACH(seat, &site->seats) {
		if (((*seat)->kind == SEAT_UPCOMING || (*seat)->kind == SEAT_BOUGHT) &&
		    (*seat)->offer->group->priority <= priority)
			return true;
	}
	return false;
}

/* Returns whether every pod has a place, now or soon. */
static bool find_places(struct planner *p, struct seat *seat, const struct demands *movers)
{
	struct preference preference = { seat->offer->group->priority, SEAT_EXISTING };
	size_t purchases = p->purchases.count;

	if (!evict_rehouse(p, seat->site, movers, is_preferred, &preference)) {
		removal_conclude(p, seat, REMOVAL_MOVE_BACK, true,
				 "its work moves back to preferred nodes");
		return true;
	}
	for (preference.kind = SEAT_UPCOMING; preference.kind <= SEAT_BOUGHT; preference.kind++)
		evict_rehouse(p, seat->site, movers, is_preferred, &preference);
	p->cause = "moving work back";
	if (!all_seated(movers) && !fallback_is_coming(seat->site, preference.above_priority))
		scale_up_serve(p, movers, preference.above_priority);
	if (!all_seated(movers))
		return false;
	judge(p, seat, NODE_UNJUDGED,
	      say(p, "its work moves back when the preferred machine %s is usable",
		  p->purchases.count > purchases ? "that is ordered now" : "on its way"));
	seat->offer->head->leaving++;
	return true;
}

static void consider(struct planner *p, struct seat *seat, struct budgets *budgets)
{
	struct mark mark = mark_now(p, seat->site);
	size_t spent = budgets->spent.count;
	struct demands movers = { 0 };
	int64_t wait_ms = hold_off_ms(p, seat);
	const char *bar;

	if (wait_ms) {
		seat->note = say(p, "its work may move back in %s (move-back-delay)",
				 duration_text(wait_ms + 999).text);
		return;
	}
	bar = evict_list(p, seat, budgets, &movers);
	if (!bar) {
		demands_sort(p, &movers);
		evict_withdraw(seat);
		if (!find_places(p, seat, &movers))
			bar = "no preferred group can take all of it";
	}
	VEC_FREE(&movers);
	if (bar) {
		undo_to(p, mark);
		budgets->spent.count = spent;
		seat->note = say(p, "its work cannot move back: %s", bar);
	}
}

static bool has_betters(const struct planner *p, const struct offer *offer)
{
	OFFERS_EACH(other, p) {
		if (other->site == offer->site && other->group->priority > offer->group->priority)
			return true;
	}
	return false;
}

void move_back_plan(struct planner *p, struct budgets *budgets)
{
	SITES_EACH(site, p) {
		/* By index: buying adds seats. */
		for (size_t i = 0; i < site->seats.count && !out_of_budget(p); i++) {
			struct seat *seat = site->seats.items[i];

			if (seat->kind == SEAT_EXISTING && seat->offer &&
			    seat->offer->group->policy.move_back &&
			    seat->machine->state == MACHINE_USABLE && has_betters(p, seat->offer) &&
			    !seat_is_idle(p, seat) && !removal_doubt(p, seat) &&
			    !removal_bar(p, seat))
				consider(p, seat, budgets);
		}
	}
}
