/* template.h - what a group's next node will be, from what was promised and what real ones were. */
#pragma once

#include "model/group.h"
#include "model/snapshot.h"

/* Learns from the matched nodes, and makes `expected` anew for the group and its machines. */
void template_refresh(struct group *group, const struct snapshot *snapshot,
		      const struct taint_names *names);
/* Only a node that we ordered, at the moment it becomes usable, has no taint put on by hand. */
void template_learn_taints(struct machine *machine, const struct taint_names *names);
