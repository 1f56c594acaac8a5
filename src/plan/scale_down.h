/*
 * scale_down.h - finding the nodes that are not needed: the empty ones, then those whose pods fit
 * elsewhere.
 */
#pragma once

#include "plan/evict.h"

/* Gives a verdict to every usable machine that has none yet. */
void scale_down_plan(struct planner *p, struct budgets *budgets);
