/* headcount.h - nodes by state, as cluster-autoscaler's status and metrics count them. */
#pragma once

#include "fleet/fleet.h"

struct headcount {
	int ready, unready, not_started, suspended, being_deleted;
	int unregistered, long_unregistered;
	int unneeded, coming;
};

void headcount_group(struct headcount *count, const struct group *group);
/* Every group's, and the nodes that are in none. */
void headcount_all(struct headcount *count, const struct fleet *fleet);
