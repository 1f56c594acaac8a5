/*
 * plan.h - the clusters, the groups and the time in; actions and reasons out. Pure: it changes
 * nothing that it is given, so `run`, `plan` and `why` cannot disagree.
 */
#pragma once

#include "model/group.h"
#include "model/snapshot.h"

#define NO_CLUSTER SIZE_MAX
#define CAUSE_PENDING_PODS "pending pods"

struct plan_cluster {
	const char *name;
	const struct snapshot *snapshot;
	const char *trouble; /* why nothing may be done in it now, or NULL */
	const char *doubt;   /* why nothing may be removed from it now, or NULL */

	int64_t pods_heard_ms; /* the last sign that its pods are as the snapshot has them */

	size_t burst_from; /* or NO_CLUSTER */
	const char *virtual_node;
	int64_t burst_delay_ms, burst_hold_ms, burst_timeout_ms;
};

/* The host that burstd runs on. Any of these may be NULL. */
struct plan_host {
	const char *node_name, *host_name, *boot_id;
};

struct plan_input {
	const struct policy *policy;
	const struct plan_cluster *clusters;
	size_t cluster_count;
	struct group *const *groups;
	size_t group_count;
	struct plan_host host;

	int64_t now_ms;
	int64_t clock_offset_ms; /* Unix time less now_ms */
	int minute_of_week;
	uint64_t seed; /* for the random expander */
	uint64_t work_budget;
	const struct pod *explained; /* gets a line for each group, whatever its outcome */
};

enum pod_outcome {
	POD_IGNORED,
	POD_DELAYED,
	POD_FITS,     /* on a node that is there */
	POD_UPCOMING, /* on one that is on its way */
	POD_ORDERED,
	POD_BLOCKED,
	POD_OUTCOME_COUNT,
};

struct pod_verdict {
	const struct pod *pod;
	size_t cluster;
	enum pod_outcome outcome;
	const char *text;
	const struct group *group;  /* that serves it, or NULL */
	const char *const *reasons; /* by group, for a blocked or explained pod; or NULL */
	bool fits_existing;	    /* by our own reckoning, whatever the scheduler says */
	bool wants_proof;	    /* that it still waits, before the scheduler is believed */
	bool link_is_broken;	    /* Admiralty does not pass the target's capacity on */
};

enum node_outcome {
	NODE_KEPT,
	NODE_UNNEEDED, /* and waiting out a delay */
	NODE_REMOVED,
	NODE_RESCUED, /* its removal is called off */
	NODE_UNJUDGED,
	NODE_OUTCOME_COUNT,
};

struct node_verdict {
	struct machine *machine;
	enum node_outcome outcome;
	enum removal_reason reason;
	const char *text;
	bool has_nowhere_to_go; /* its pods were tried elsewhere, and do not fit */
	const char *futility;	/* why it does not help the pod that it was ordered for, or NULL */
};

struct order {
	struct group *group;
	int count;
	VEC(struct machine *) wake; /* in an inventory, which ones */
	const char *cause;
	const char *set;
	int pods;
	bool for_burst;
};

/* A condition to set on a ProvisioningRequest. */
struct request_verdict {
	size_t cluster;
	const struct provisioning_request *request;
	const char *condition;
	bool holds;
	const char *reason, *message;
};

/* Points into the input, so it must be used before the clusters or groups change. */
struct plan {
	struct arena arena;
	VEC(struct order) orders;
	VEC(struct pod_verdict) pods;
	VEC(struct node_verdict) nodes;
	VEC(struct request_verdict) requests;
	struct strings open_sets;    /* gangs and requests that still wait */
	int64_t totals[TOTAL_COUNT]; /* before the orders */
	int64_t again_at_ms;	     /* when the passing of time may change it; 0 for never */
};

extern const char *const pod_outcome_names[POD_OUTCOME_COUNT];
extern const char *const node_outcome_names[NODE_OUTCOME_COUNT];

void plan_make(struct plan *plan, const struct plan_input *input);
void plan_free(struct plan *plan);

/* For a drain's last look: what forbids evicting this pod, budgets aside, or NULL. */
const char *plan_eviction_bar(const struct policy *policy, const struct snapshot *snapshot,
			      const struct pod *pod, int64_t unix_ms);
/* Whether it is past its time to be gone, and no longer worth waiting for. */
bool plan_pod_is_overdue(const struct pod *pod, int64_t unix_ms);
/* Why this node must never be removed or shut down, or NULL. */
const char *plan_node_protection(const struct plan_host *host, const struct node *node);
