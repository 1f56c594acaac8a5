#include "plan/orders.h"

static struct order *order_for(struct planner *p, const struct purchase *bought)
{
	struct group *group = bought->node->group->in;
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

void orders_from_purchases(struct planner *p)
{
	/* A node that was about to go comes first; the next plan buys what is still missing. */
	if (p->rescued) {
		time_until(p, p->in->now_ms + 1);
		return;
	}
	VEC_EACH(bought, &p->purchases) {
		struct order *order = order_for(p, bought);
		const struct node_info *info = bought->node->info;

		order->count++;
		order->pods += (int)(info->placed.count - info->daemons);
		order->for_burst |= bought->node->for_burst;
		if (bought->sleeper)
			*VEC_ADD_IN(&p->plan->arena, &order->wake) = bought->sleeper->machine;
	}
	if (p->purchases.count >= (size_t)p->policy->max_nodes_per_scale_up)
		time_until(p, p->in->now_ms + SECOND_MS);
}
