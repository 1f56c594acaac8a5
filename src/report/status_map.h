/* status_map.h - the status as a ConfigMap in cluster-autoscaler's layout, for tools that read
 * that. */
#pragma once

#include "fleet/fleet.h"

struct status_map {
	const struct fleet *fleet;
	char **error; /* where a failure to write it is noted */
	uint64_t hash;
	int64_t written_ms;
};

/* Returns when to be called again, or INT64_MAX. */
int64_t status_map_publish(struct status_map *map);
void status_map_stop(struct status_map *map);
