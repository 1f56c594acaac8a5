#include "plan/planner.h"

struct seat *pack_find(struct site *site, const struct pod *pod, size_t first,
		       struct cursor *cursor, seat_filter *allowed, const void *context)
{
	size_t count = site->seats.count;
	size_t start = MAX(cursor->next, first);
	/* A seat that refused the pod's twin refuses the pod too, unless other pods can change
	 * that. */
	size_t tries = count - (fit_depends_on_others(pod) ? first : start);

	for (size_t i = 0; i < tries && !cursor->exhausted; i++) {
		size_t index = start + i < count ? start + i : first + (start + i - count);
		struct seat *seat = site->seats.items[index];

		if ((!allowed || allowed(seat, context)) &&
		    fit_pod(&site->trial, pod, seat->slot, NULL) == FIT_YES) {
			cursor->next = index;
			return seat;
		}
	}
	cursor->next = count;
	cursor->exhausted = true;
	return NULL;
}

static bool is_of_kinds(const struct seat *seat, const void *context)
{
	const enum seat_kind *range = context;

	return seat->kind >= range[0] && seat->kind <= range[1];
}

static bool seat_demand(struct planner *p, struct demand *demand, enum seat_kind last,
			struct cursor *cursor)
{
	/* Any cluster's existing room comes before any cluster's new node. */
	for (enum seat_kind upto = demand->variants.count > 1 ? SEAT_EXISTING : last; upto <= last;
	     upto++) {
		VEC_EACH(variant, &demand->variants) {
			enum seat_kind range[] = { variant->avoids_existing ? SEAT_UPCOMING :
									      SEAT_EXISTING,
						   upto };
			struct seat *seat;

			if (demand->variants.count > 1)
				*cursor = (struct cursor){ 0 };
			seat = pack_find(variant->site, variant->pod, 0, cursor, is_of_kinds,
					 range);
			if (seat) {
				settle(p, demand, seat, variant->pod);
				return true;
			}
		}
	}
	return false;
}

bool is_worth_another_try(const struct demand *demand)
{
	const struct demand *kin = demand->kin ? demand->kin : demand;

	return kin->variants.count && fit_depends_on_others(kin->variants.items[0].pod);
}

void pack_demands(struct planner *p, const struct demands *demands, enum seat_kind last)
{
	bool progress = true;

	for (int pass = 0; progress; pass++) {
		const struct demand *kin = NULL;
		struct cursor cursor = { 0 };

		progress = false;
		VEC_EACH(each, demands) {
			struct demand *demand = *each;

			if (demand->seat || (pass && !is_worth_another_try(demand)))
				continue;
			if (demand->kin != kin)
				cursor = (struct cursor){ 0 };
			kin = demand->kin;
			progress |= seat_demand(p, demand, last, &cursor);
		}
	}
}
