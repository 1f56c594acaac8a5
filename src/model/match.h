/* match.h - which Node is which machine. A wrong match would drain a stranger, so doubt says no. */
#pragma once

#include "model/group.h"
#include "model/snapshot.h"

/*
 * Sets `node` in the machines of these groups and `machine` in the nodes. `clock_offset_ms` is
 * Unix time less the machines' own.
 */
void match_nodes(struct snapshot *snapshot, struct group *const *groups, size_t group_count,
		 int64_t now_ms, int64_t clock_offset_ms);
/* For a machine with no node: an unmatched one that may be it all the same, or NULL. */
const struct node *match_doubt(const struct snapshot *snapshot, const struct machine *machine,
			       int64_t clock_offset_ms);
