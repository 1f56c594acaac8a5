/* orders.h - what was bought becomes the plan's orders, and those and the verdicts its actions. */
#pragma once

#include "plan/planner.h"

/* One order for each group, cause and set; none at all if a removal is being called off. */
void orders_from_purchases(struct planner *p);
void actions_from_verdicts(struct planner *p);
