/* pack.h - first fit over the nodes of a cluster. */
#pragma once

#include "plan/demand.h"

struct cursor {
	size_t next;
	bool exhausted; /* nothing took the previous pod, and nothing has changed since */
};

typedef bool node_filter(const struct planned_node *node, const void *context);

/* Looks at the nodes from `first` on. `cursor` carries over between pods that are alike. */
struct planned_node *pack_find(struct planned_cluster *cluster, const struct pod *pod, size_t first,
			       struct cursor *cursor, node_filter *allowed, const void *context);
/* Places what it can on kinds of node up to `last`, and repeats while that makes way for more. */
void pack_demands(struct planner *p, const struct demands *demands, enum capacity_kind last);

/* The first node from `first` on, all of them new, that the demand may have and the pod fits. */
struct planned_node *pack_find_new(const struct planner *p, const struct demand *demand,
				   const struct variant *variant, size_t first,
				   struct cursor *cursor);

/* Whether placing other pods can make a place for this one. */
bool is_worth_another_try(const struct demand *demand);
