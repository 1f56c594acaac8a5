#include "plan/futility.h"

struct planned_node *futile_node(struct planner *p, const struct planned_group *group,
				 const struct demand *demand)
{
	const struct variant *variant = demand_variant(demand, group->cluster);

	if (!demand->verdict || !variant || demand->pod->flags & POD_IMAGINED)
		return NULL;
	VEC_EACH(each, &group->new_nodes) {
		struct planned_node *node = *each;

		if (node->machine->born_ms >= demand->since_ms && node_is_idle(p, node) &&
		    (variant->avoids_existing ||
		     fit_pod(&group->cluster->trial, variant->pod, node->info, NULL) != FIT_YES))
			return node;
	}
	return NULL;
}

/* Machines of an inventory differ, so one that did not help says nothing about the next. */
void futility_gather(struct planner *p)
{
	CLUSTERS_EACH(cluster, p) {
		VEC_EACH(each, &cluster->nodes) {
			struct planned_node *node = *each;

			if (node->kind == CAPACITY_EXISTING && node->group && node->machine->ours &&
			    !node_is(node->info->real, NODE_CORDONED) && node_is_idle(p, node) &&
			    node->group->in->style != GROUP_INVENTORY)
				*VEC_ADD_IN(&p->arena, &node->group->new_nodes) = node;
		}
	}
	p->knows_new_nodes = true;
}
