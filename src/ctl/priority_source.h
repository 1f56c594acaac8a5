/*
 * priority_source.h - keeping the priorities current. A bad edit keeps the last good list: it may
 * be all that keeps work off the cloud.
 */
#pragma once

#include "fleet/fleet.h"
#include "model/priorities.h"

struct priority_source {
	struct fleet *fleet;
	struct priorities rules;
	char *text; /* that they were read from */
	uint64_t stamp;
	bool answered;
	struct timer timer;
};

void priorities_start(struct priority_source *source);
void priorities_stop(struct priority_source *source);
void priorities_apply(struct priority_source *source); /* to every group */
