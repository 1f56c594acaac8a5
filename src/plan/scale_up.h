/*
 * scale_up.h - estimating each group by bin-packing, choosing one, and going round again for the
 * pods that are left.
 */
#pragma once

#include "plan/demand.h"

/* Buys for those without a node, from groups above this priority. True if all then have one. */
bool scale_up_serve(struct planner *p, const struct demands *demands, int64_t above_priority);
