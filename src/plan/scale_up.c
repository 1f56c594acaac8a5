/* Estimating each group by bin-packing, choosing one, and going round again for the pods left. */
#include "plan/planner.h"

/* Creation times are whole seconds, by another clock. */
#define CREATION_SLACK_MS SECOND_MS
#define SAMPLED_PODS 500

struct offer_list {
	struct offer **items;
	size_t count, room;
};

/* The groups that one round buys from. */
struct suppliers {
	struct site *site;
	struct offer_list sharing; /* the chosen one, and those that it is balanced with */
	/* Groups that keep being chosen are taking turns at pods that spread. They now do so within
	 * a round, or a large demand would need a round for each pod. */
	struct offer_list regulars;
};

struct seat *futile_seat(struct planner *p, const struct offer *offer, const struct demand *demand)
{
	const struct variant *variant = demand_variant(demand, offer->site);

	if (!demand->verdict || !variant || demand->pod->flags & POD_IMAGINED)
		return NULL;
	VEC_EACH(each, &offer->newcomers) {
		struct seat *seat = *each;

		if (seat->machine->born_ms >= demand->since_ms && seat_is_idle(p, seat) &&
		    (variant->avoids_existing ||
		     fit_pod(&offer->site->trial, variant->pod, seat->slot, NULL) != FIT_YES))
			return seat;
	}
	return NULL;
}

/* Machines of an inventory differ, so one that did not help says nothing about the next. */
static void find_newcomers(struct planner *p)
{
	SITES_EACH(site, p) {
		VEC_EACH(each, &site->seats) {
			struct seat *seat = *each;

			if (seat->kind == SEAT_EXISTING && seat->offer && seat->machine->ours &&
			    !node_is(seat->slot->node, NODE_CORDONED) && seat_is_idle(p, seat) &&
			    seat->offer->group->style != GROUP_INVENTORY)
				*VEC_ADD_IN(&p->arena, &seat->offer->newcomers) = seat;
		}
	}
	p->knows_newcomers = true;
}

static int smallest_first(const void *a, const void *b)
{
	const struct offer *first = *(struct offer *const *)a;
	const struct offer *second = *(struct offer *const *)b;
	int order = COMPARE(first->head->size, second->head->size);

	return order ? order : COMPARE(first, second);
}

static struct seat *buy_for(struct planner *p, const struct offer_list *offers,
			    const struct demand *demand, const struct pod *pod)
{
	VEC_EACH(offer, offers) {
		struct seat *seat =
			futile_seat(p, *offer, demand) ? NULL : purchase(p, *offer, pod, NULL);

		if (seat)
			return seat;
	}
	return NULL;
}

static struct seat *supply(struct planner *p, struct suppliers *from, const struct demand *demand,
			   const struct pod *pod)
{
	struct seat *seat;

	VEC_SORT(&from->sharing, smallest_first);
	seat = buy_for(p, &from->sharing, demand, pod);
	if (!seat && fit_depends_on_others(pod))
		seat = buy_for(p, &from->regulars, demand, pod);
	return seat;
}

/* First fit, largest first, on new machines only. One is added only for a pod that fits it. */
static void fill(struct planner *p, struct suppliers *from, const struct demands *demands)
{
	struct site *site = from->site;
	size_t first = site->seats.count;
	const struct demand *kin = NULL;
	struct cursor cursor = { 0 };
	bool hopeless = false;

	VEC_EACH(each, demands) {
		struct demand *demand = *each;
		const struct variant *variant;
		struct seat *seat;

		if (demand->kin != kin) {
			cursor = (struct cursor){ 0 };
			hopeless = false;
		}
		kin = demand->kin;
		if (hopeless || !(variant = demand_variant(demand, site)))
			continue;
		seat = pack_find(site, variant->pod, first, &cursor, NULL, NULL);
		if (!seat)
			seat = supply(p, from, demand, variant->pod);
		if (seat)
			settle(p, demand, seat, variant->pod);
		cursor.exhausted = false;
		hopeless = !seat;
	}
}

static double unused_share(const struct planner *p, size_t first_purchase, int resource)
{
	double whole = 0;
	double unused = 0;

	for (size_t i = first_purchase; i < p->purchases.count; i++) {
		const struct slot *slot = p->purchases.items[i].seat->slot;

		whole += (double)amounts_get(slot->is->allocatable, resource);
		unused += (double)slot->free[resource];
	}
	return whole > 0 ? unused / whole : 0;
}

static struct option estimate(struct planner *p, struct offer *offer, const struct demands *demands,
			      int64_t *oldest_ms)
{
	struct suppliers alone = { offer->site, .sharing = { &offer, 1, 1 } };
	struct mark mark = mark_now(p, offer->site);
	struct option option = { .offer = offer };
	double served = 0;

	fill(p, &alone, demands);
	option.nodes = (int)(p->purchases.count - mark.purchases);
	option.pods = (int)(p->settled.count - mark.settled);
	*oldest_ms = INT64_MAX;
	for (size_t i = mark.settled; i < p->settled.count; i++) {
		served += p->settled.items[i]->size;
		*oldest_ms = MIN(*oldest_ms, p->settled.items[i]->since_ms);
	}
	for (int resource = 0; resource < offer->site->trial.resources; resource++) {
		if (resource <= RESOURCE_MEMORY || resource_is_gpu(resource_name(resource)))
			option.waste += unused_share(p, mark.purchases, resource);
	}
	if (served > 0)
		option.price = (double)offer->group->cost_per_hour * option.nodes / served;
	undo_to(p, mark);
	return option;
}

/* When it last failed these same pods, or 0: a group that has not is tried first. */
static int64_t failed_them_ms(const struct planner *p, const struct group *group, int64_t oldest_ms)
{
	bool recent = p->in->now_ms - group->failed_ms < p->policy->backoff_reset_ms;

	return recent && group->failed_ms + CREATION_SLACK_MS > oldest_ms ? group->failed_ms : 0;
}

static int highest_priority_first(const void *a, const void *b)
{
	const struct offer *first = *(struct offer *const *)a;
	const struct offer *second = *(struct offer *const *)b;
	int order = COMPARE(second->group->priority, first->group->priority);

	return order ? order : COMPARE(first, second);
}

/* Groups are compared on a likeness of a large demand: every kind of pod, in proportion. */
static void take_sample(const struct demands *demands, struct demands *sample)
{
	size_t stride = demands->count / SAMPLED_PODS + 1;
	const struct demand *kin = NULL;
	size_t place = 0;

	VEC_EACH(demand, demands) {
		place = (*demand)->kin == kin ? place + 1 : 0;
		kin = (*demand)->kin;
		if (place % stride == 0)
			*VEC_ADD(sample) = *demand;
	}
}

static struct offer *choose(struct planner *p, const struct offer_list *offers,
			    const struct demands *demands)
{
	bool priority_leads = p->policy->expanders.chain[0] == EXPANDER_PRIORITY;
	struct option best = { 0 };
	struct demands sample = { 0 };
	int64_t best_failed_ms = 0;

	take_sample(demands, &sample);
	VEC_EACH(offer, offers) {
		struct option option;
		int64_t oldest_ms;
		int64_t failed_ms;

		/* The rest cannot win, or there is no time left to find out. */
		if (best.offer && !best_failed_ms &&
		    ((priority_leads && (*offer)->group->priority < best.offer->group->priority) ||
		     out_of_budget(p)))
			break;
		option = estimate(p, *offer, &sample, &oldest_ms);
		failed_ms = failed_them_ms(p, (*offer)->group, oldest_ms);
		if (option.pods &&
		    (!best.offer || failed_ms < best_failed_ms ||
		     (failed_ms == best_failed_ms && option_is_better(p, &option, &best)))) {
			best = option;
			best_failed_ms = failed_ms;
		}
	}
	VEC_FREE(&sample);
	return best.offer;
}

static void commit(struct planner *p, struct offer *chosen, const struct offer_list *offers,
		   const struct demands *demands)
{
	struct suppliers from = { .site = chosen->site };

	VEC_EACH(offer, offers) {
		if (*offer == chosen ||
		    (p->policy->balance_similar_groups && offers_are_similar(chosen, *offer) &&
		     (*offer)->group->failed_ms <= chosen->group->failed_ms))
			*VEC_ADD(&from.sharing) = *offer;
		else if ((*offer)->times_chosen > 1 && (*offer)->site == chosen->site)
			*VEC_ADD(&from.regulars) = *offer;
	}
	fill(p, &from, demands);
	chosen->times_chosen++;
	VEC_FREE(&from.sharing);
	VEC_FREE(&from.regulars);
}

/* A new node in one zone can open the nodes of another to pods that spread. */
static void retry_dependants(struct planner *p, const struct demands *left)
{
	struct demands dependants = { 0 };

	VEC_EACH(demand, left) {
		if (!(*demand)->seat && is_worth_another_try(*demand))
			*VEC_ADD(&dependants) = *demand;
	}
	pack_demands(p, &dependants, SEAT_BOUGHT);
	VEC_FREE(&dependants);
}

bool scale_up_serve(struct planner *p, const struct demands *demands, int64_t above_priority)
{
	struct offer_list offers = { 0 };
	struct demands left = { 0 };
	bool all_seated = true;
	struct offer *chosen;

	VEC_EACH(demand, demands)
		*VEC_ADD(&left) = *demand;
	demands_drop_seated(&left);
	if (left.count && !p->knows_newcomers)
		find_newcomers(p);
	OFFERS_EACH(offer, p) {
		offer->times_chosen = 0;
		if (!offer->obstacle && offer->group->priority > above_priority)
			*VEC_ADD(&offers) = offer;
	}
	VEC_SORT(&offers, highest_priority_first);
	while (left.count && (chosen = choose(p, &offers, &left))) {
		commit(p, chosen, &offers, &left);
		if (above_priority == INT64_MIN)
			retry_dependants(p, &left);
		demands_drop_seated(&left);
		/* What is bought so far is sound; the next plan starts from there. */
		if (left.count && !p->set && out_of_budget(p)) {
			p->cut_short = true;
			time_until(p, p->in->now_ms + 1);
			break;
		}
	}
	VEC_EACH(demand, demands)
		all_seated &= (*demand)->seat != NULL;
	VEC_FREE(&offers);
	VEC_FREE(&left);
	return all_seated;
}

/* Sets aside the idle nodes that stand as spares, those that exist first. Returns how many. */
static int reserve_spares(struct planner *p, struct offer *head)
{
	int found = 0;

	VEC_EACH(each, &head->site->seats) {
		struct seat *seat = *each;

		if (found < head->group->spare && seat->offer && seat->offer->head == head &&
		    seat->kind != SEAT_IDLE && !node_is(seat->slot->node, NODE_CORDONED) &&
		    seat_is_idle(p, seat)) {
			seat->reserved = true;
			found++;
		}
	}
	return found;
}

static bool buy_empty(struct planner *p, struct offer *head, const char *cause)
{
	/* A node that is being drained is quicker, and may be what holds the group at its max. */
	VEC_EACH(seat, &head->site->seats) {
		if ((*seat)->offer && (*seat)->offer->head == head &&
		    removal_call_off(p, *seat, say(p, "its group needs it for its %s", cause)))
			return false;
	}
	p->cause = cause;
	OFFERS_EACH(offer, p) {
		struct seat *seat = offer->head == head ? purchase(p, offer, NULL, NULL) : NULL;

		if (seat)
			return true;
	}
	return false;
}

void scale_up_floors(struct planner *p)
{
	OFFERS_EACH(offer, p) {
		if (offer->head != offer)
			continue;
		while (offer->size < offer->bounds.least && buy_empty(p, offer, "minimum"))
			continue;
		for (int spares = offer->group->spare ? reserve_spares(p, offer) : 0;
		     spares < offer->group->spare && buy_empty(p, offer, "spare nodes");)
			spares++;
	}
}
