/*
 * futility.h - a pod that a new node did not help buys no more like it. The memory is of the pod's
 * template and the node's group, so it holds for the pod's replacements and costs no other pod.
 */
#pragma once

#include "plan/demand.h"

/* Lists the nodes that have yet to prove themselves to the pods that they were ordered for. */
void futility_gather(struct planner *p);
/* Judges those nodes, and sets each demand's `futile`. Comes before the demands are sorted. */
void futility_apply(struct planner *p, const struct demands *demands);
/* Adds to the plan what the daemon is to remember. `node_name` is as in struct futility. */
const struct futility *futility_learn(struct planner *p, struct planned_group *group,
				      struct demand *demand, const char *text,
				      const char *node_name);
