/*
 * move_back.h - moving work from a fallback group to a preferred one. The preferred machine is
 * started first, and only when it is usable is anything evicted.
 */
#pragma once

#include "plan/evict.h"

/* A node whose work stays gets a `note`, which scale-down adds to its verdict. */
void move_back_plan(struct planner *p, struct budgets *budgets);
