/* demand.h - a pod that needs a node: it waits, is to be evicted, or is only imagined. */
#pragma once

#include "plan/planner.h"

/* One place that a waiting pod could go: its own cluster, or with Admiralty any of several. */
struct variant {
	struct planned_cluster *cluster;
	const struct pod *pod;
	bool avoids_existing; /* the scheduler keeps refusing nodes that we think would do */
};

struct demand {
	const struct pod *pod;
	struct planned_cluster *home;
	VEC(struct variant) variants;
	size_t verdict; /* in the plan's pods, from 1; 0 for a pod that is only imagined */
	int64_t since_ms;
	double size;
	/* The same for neighbours in a sorted list to which every verdict applies alike. */
	const struct demand *first_alike;
	bool may_buy;
	struct planned_node *node; /* where it has been put */
};

struct demands {
	struct demand **items;
	size_t count, room;
};

/* Lives as long as the planner. A proxy pod's has no variants yet. */
struct demand *demand_new(struct planner *p, struct planned_cluster *cluster,
			  const struct pod *pod);
/* NULL if the pod cannot go to that cluster. */
const struct variant *demand_variant(const struct demand *demand,
				     const struct planned_cluster *cluster);
/* NULL unless the pod really waits. */
struct pod_verdict *verdict_of(struct planner *p, const struct demand *demand);
/* Into the order of serving, largest first. Sets `size` and `first_alike`. */
void demands_sort(struct planner *p, struct demands *demands);
/* Leaves those that machines may be bought for and that have no node yet. */
void demands_drop_placed(struct demands *demands);
