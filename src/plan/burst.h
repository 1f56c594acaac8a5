/*
 * burst.h - Admiralty. A proxy pod that waits in the source cluster is one demand, which any of
 * its targets may serve. A target's version of the pod is its candidate there, or else the saved
 * manifest.
 */
#pragma once

#include "plan/demand.h"

struct candidates {
	struct map by_parent;
};

/* The caller frees the map. */
void candidates_gather(struct planner *p, struct candidates *candidates);
/* Each gives NULL, or why the pod is no demand. The first adds the demand's variants. */
const char *burst_read_proxy(struct planner *p, const struct candidates *candidates,
			     struct demand *demand);
const char *burst_read_candidate(struct planner *p, const struct candidates *candidates,
				 const struct planned_cluster *cluster, const struct pod *pod);
