/* explain.h - turning where each pod ended up into words. */
#pragma once

#include "plan/demand.h"

/* Completes the verdict of each. */
void explain_demands(struct planner *p, const struct demands *demands);
/* Gives the verdict a reason for each group, for a bounded number of pods in one plan. */
void explain_blocked(struct planner *p, const struct demand *demand);
