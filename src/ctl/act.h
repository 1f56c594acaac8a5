/* act.h - turning a plan's actions into steps of the machines' lives. The sending comes after. */
#pragma once

#include "fleet/fleet.h"
#include "plan/result.h"

/* Hashes of the actions that a dry run has logged, so that each is logged once. */
struct told {
	uint64_t *items;
	size_t count, room;
};

void act_on_plan(struct fleet *fleet, const struct plan *plan, struct told *told);
