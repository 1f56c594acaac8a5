#include "plan/pack.h"

#include "plan/purchase.h"

struct planned_node *pack_find(struct planned_cluster *cluster, const struct pod *pod, size_t first,
			       struct cursor *cursor, node_filter *allowed, const void *context)
{
	size_t count = cluster->nodes.count;
	size_t start = MAX(cursor->next, first);
	/* A node that refused the pod's twin refuses the pod too, unless other pods can change
	 * that. */
	size_t tries = count - (fit_depends_on_others(pod) ? first : start);

	for (size_t i = 0; i < tries && !cursor->exhausted; i++) {
		size_t index = start + i < count ? start + i : first + (start + i - count);
		struct planned_node *node = cluster->nodes.items[index];

		if ((!allowed || allowed(node, context)) &&
		    fit_pod(&cluster->trial, pod, node->info, NULL) == FIT_YES) {
			cursor->next = index;
			return node;
		}
	}
	cursor->next = count;
	cursor->exhausted = true;
	return NULL;
}

struct choice {
	const struct planner *p;
	const struct demand *demand;
	enum capacity_kind first, last;
};

/* A pod must not take the new node of another where it could not have had one for itself. */
static bool is_choosable(const struct planned_node *node, const void *context)
{
	const struct choice *choice = context;

	if (node->kind < choice->first || node->kind > choice->last)
		return false;
	return node->kind == CAPACITY_EXISTING || !choice->demand->futile ||
	       !demand_futility(choice->p, choice->demand, node->group, node->machine);
}

struct planned_node *pack_find_new(const struct planner *p, const struct demand *demand,
				   const struct variant *variant, size_t first,
				   struct cursor *cursor)
{
	struct choice choice = { p, demand, CAPACITY_BOUGHT, CAPACITY_BOUGHT };

	return pack_find(variant->cluster, variant->pod, first, cursor,
			 demand->futile ? is_choosable : NULL, &choice);
}

static bool pack_demand(struct planner *p, struct demand *demand, enum capacity_kind last,
			struct cursor *cursor)
{
	/* Any cluster's existing room comes before any cluster's new node. */
	for (enum capacity_kind upto = demand->variants.count > 1 ? CAPACITY_EXISTING : last;
	     upto <= last; upto++) {
		VEC_EACH(variant, &demand->variants) {
			struct choice choice = { p, demand, CAPACITY_EXISTING, upto };
			struct planned_node *node;

			if (variant->avoids_existing)
				choice.first = CAPACITY_UPCOMING;
			if (demand->variants.count > 1)
				*cursor = (struct cursor){ 0 };
			node = pack_find(variant->cluster, variant->pod, 0, cursor, is_choosable,
					 &choice);
			if (node) {
				place_demand(p, demand, node, variant->pod);
				return true;
			}
		}
	}
	return false;
}

bool is_worth_another_try(const struct demand *demand)
{
	const struct demand *first_alike = demand->first_alike ? demand->first_alike : demand;

	return first_alike->variants.count &&
	       fit_depends_on_others(first_alike->variants.items[0].pod);
}

void pack_demands(struct planner *p, const struct demands *demands, enum capacity_kind last)
{
	bool progress = true;

	for (int pass = 0; progress; pass++) {
		const struct demand *first_alike = NULL;
		struct cursor cursor = { 0 };

		progress = false;
		VEC_EACH(each, demands) {
			struct demand *demand = *each;

			if (demand->node || (pass && !is_worth_another_try(demand)))
				continue;
			if (demand->first_alike != first_alike)
				cursor = (struct cursor){ 0 };
			first_alike = demand->first_alike;
			progress |= pack_demand(p, demand, last, &cursor);
		}
	}
}
