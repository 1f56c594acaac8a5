/* orders.h - the last step: what was bought becomes the plan's orders. */
#pragma once

#include "plan/planner.h"

/* One order for each group, cause and set; none at all if a removal is being called off. */
void orders_from_purchases(struct planner *p);
