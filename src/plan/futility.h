/* futility.h - new nodes that did not help the pods that they were ordered for. */
#pragma once

#include "plan/demand.h"

/* Lists each group's `new_nodes`. Until then, none is found futile. */
void futility_gather(struct planner *p);
/* An idle node of the group, ordered since the pod came, that did not help it; or NULL. */
struct planned_node *futile_node(struct planner *p, const struct planned_group *group,
				 const struct demand *demand);
