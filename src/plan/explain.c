/* Turning where each pod ended up into words. */
#include "plan/planner.h"

static const char *explain_futility(struct planner *p, struct seat *seat,
				    const struct variant *variant)
{
	struct buf why = { 0 };
	const char *text;

	if (fit_pod(&seat->site->trial, variant->pod, seat->slot, &why) == FIT_YES)
		buf_puts(&why, "the scheduler refuses it, for a reason that burstd does not model");
	text = say(p, "its new node %s is idle and did not help: %s", seat->slot->name, why.data);
	buf_free(&why);
	judge(p, seat, NODE_KEPT, text)->futility = text;
	return text;
}

static const char *explain_offer(struct planner *p, struct offer *offer,
				 const struct demand *demand)
{
	const struct variant *variant = demand_variant(demand, offer->site);
	struct seat *futile = demand->seat ? NULL : futile_seat(p, offer, demand);
	struct mark mark = mark_now(p, offer->site);
	struct buf why = { 0 };
	bool could;

	if (!variant)
		return say(p, "it is in cluster %s, where the pod cannot go",
			   offer->site->cluster->name);
	if (demand->seat && demand->seat->offer == offer && demand->seat->kind != SEAT_EXISTING)
		return "chosen";
	could = purchase(p, offer, variant->pod, &why) != NULL;
	undo_to(p, mark);
	if (!could)
		return buf_finish(&why, &p->plan->arena);
	buf_free(&why);
	if (futile)
		return explain_futility(p, futile, variant);
	return demand->seat ? "could take it, but was not needed or not preferred" :
			      "could take it";
}

static const char *const *explain_offers(struct planner *p, const struct demand *demand)
{
	const char **reasons = ARENA_ARRAY(&p->plan->arena, const char *, p->in->group_count);

	OFFERS_EACH(offer, p)
		reasons[offer - p->offers] = explain_offer(p, offer, demand);
	return reasons;
}

void explain_blocked(struct planner *p, const struct demand *demand)
{
	struct pod_verdict *verdict = verdict_of(p, demand);

	if (verdict && (p->explanations_left-- > 0 || demand->pod == p->in->explained))
		verdict->reasons = explain_offers(p, demand);
}

static void describe_seat(struct planner *p, const struct demand *demand,
			  struct pod_verdict *verdict)
{
	const struct seat *seat = demand->seat;
	const char *where = seat->site == demand->home ?
				    "" :
				    say(p, " in cluster %s", seat->site->cluster->name);

	verdict->group = seat->offer ? seat->offer->group : NULL;
	if (seat->kind == SEAT_EXISTING || !seat->offer) {
		verdict->outcome = POD_FITS;
		verdict->fits_existing = true;
		verdict->text = say(p, "it fits on node %s%s", seat->slot->name, where);
		return;
	}
	verdict->outcome = seat->kind == SEAT_BOUGHT ? POD_ORDERED : POD_UPCOMING;
	verdict->text = say(p, "it gets a node of group %s%s that is %s", seat->offer->group->name,
			    where, seat->kind == SEAT_BOUGHT ? "ordered now" : "on its way");
}

void explain_demands(struct planner *p, const struct demands *demands)
{
	const struct demand *kin = NULL;
	const char *const *kin_reasons = NULL;

	VEC_EACH(each, demands) {
		const struct demand *demand = *each;
		struct pod_verdict *verdict = verdict_of(p, demand);

		/* Once the scheduler has overruled us, it stays so until the pod is placed. */
		verdict->fits_existing |=
			demand->variants.count && demand->variants.items[0].avoids_existing;
		if (demand->seat && !verdict->link_is_broken) {
			describe_seat(p, demand, verdict);
		} else if (verdict->link_is_broken) {
			verdict->outcome = POD_BLOCKED;
		} else if (!verdict->text && (p->rescued || p->cut_short)) {
			verdict->text = p->rescued ? "a removal is being called off first" :
						     "its turn comes next";
		} else if (!verdict->text) {
			verdict->outcome = POD_BLOCKED;
			verdict->text = "no group can take it";
			if (demand->kin != kin) {
				explain_blocked(p, demand);
				kin = demand->kin;
				kin_reasons = verdict->reasons;
			}
			verdict->reasons = kin_reasons;
		}
		if (demand->pod == p->in->explained && !verdict->reasons)
			verdict->reasons = explain_offers(p, demand);
	}
}
