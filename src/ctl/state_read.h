/* state_read.h - taking up a saved state, of this release or of any earlier one. */
#pragma once

#include "base/json.h"
#include "ctl/priority_source.h"

/*
 * For a fleet that has its clusters and no groups yet. Whether or not the state can be read, and
 * also if it is NULL, the fleet then has the groups of its configuration.
 */
int state_read(struct fleet *fleet, struct priority_source *priorities, const struct json *state,
	       struct err *err);
