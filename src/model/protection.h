/* protection.h - what forbids evicting a pod or removing a node. Plans and drains both ask. */
#pragma once

#include "model/policy.h"
#include "model/snapshot.h"

/* The host that burstd runs on. Any of these may be NULL. */
struct own_host {
	const char *node_name, *host_name, *boot_id;
};

/* What forbids evicting this pod, budgets aside, or NULL. */
const char *eviction_bar(const struct policy *policy, const struct snapshot *snapshot,
			 const struct pod *pod, int64_t unix_ms);
/* Whether it is past its time to be gone, and no longer worth waiting for. */
bool pod_is_overdue(const struct pod *pod, int64_t unix_ms);
/* Why this node must never be removed or shut down, or NULL. */
const char *node_protection(const struct own_host *host, const struct node *node);
bool budget_covers(const struct budget *budget, const struct pod *pod);
