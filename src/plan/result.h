/* result.h - what a plan says: orders, and a verdict on each pod, node and request. */
#pragma once

#include "model/group.h"
#include "model/snapshot.h"

#define CAUSE_PENDING_PODS "pending pods"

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
