/*
 * plan.h - the clusters, the groups and the time in; actions and reasons out. Pure: it changes
 * nothing that it is given, so `run`, `plan` and `why` cannot disagree.
 */
#pragma once

#include "plan/input.h"
#include "plan/result.h"

void plan_make(struct plan *plan, const struct plan_input *input);
void plan_free(struct plan *plan);
