/* capacity.h - the first step: the clusters, the groups, and the nodes that are there or coming. */
#pragma once

#include "plan/planner.h"

/* Fills in the planner's clusters, groups and totals from its input. */
void capacity_gather(struct planner *p);
