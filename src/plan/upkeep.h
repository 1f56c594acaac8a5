/* upkeep.h - what is left over: failed machines, removals that failed, dead Nodes, empty pools. */
#pragma once

#include "plan/planner.h"

/* Comes after the purchases, which may use a pool's unfilled places. */
void upkeep_plan(struct planner *p);
