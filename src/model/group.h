/* group.h - a group of machines, and what is known of each. A time of 0 means "never". */
#pragma once

#include <limits.h>

#include "model/node.h"
#include "model/policy.h"
#include "model/schedule.h"

#define NO_PRIORITY INT_MIN

enum group_style {
	GROUP_POOL,	 /* the provider keeps a count, and names the machines */
	GROUP_NAMED,	 /* single machines, under names that we choose */
	GROUP_INVENTORY, /* the owner's machines, which are only turned on and off */
};

enum machine_state {
	MACHINE_ORDERED,  /* asked for, and not yet seen */
	MACHINE_STARTING, /* there, but its node has not been usable yet */
	MACHINE_USABLE,
	MACHINE_FAILED, /* will not become usable; in a pool, also a place that was never filled */
	MACHINE_DRAINING,
	MACHINE_REMOVING, /* drained, and being deleted or shut down */
	MACHINE_GONE,	  /* only its Node is left */
	MACHINE_ASLEEP,
	MACHINE_UNKNOWN, /* its controller has not answered yet */
	MACHINE_STATE_COUNT,
};

enum removal_reason {
	REMOVAL_EMPTY,
	REMOVAL_UNDERUSED,
	REMOVAL_UNREADY,
	REMOVAL_MOVE_BACK,
	REMOVAL_RELEASED,
	REMOVAL_REASON_COUNT,
};

/* The strings are the machine's own, and any may be NULL. */
struct machine {
	struct group *group;
	char *id, *name;
	char *provider_id, *address;
	char *node_name; /* of the Node that it was matched with */
	char *set;	 /* the gang or request that it was ordered for */
	char *trouble;
	char *unreachable; /* why its controller cannot be asked */
	char *futility;	   /* why it did not help the pod that it was ordered for */

	enum machine_state state;
	int64_t since_ms;     /* in this state */
	int64_t born_ms;      /* ordered or woken; for one that we found, created */
	int64_t order_number; /* tells apart orders of the same millisecond */
	int64_t usable_ms;
	int64_t unneeded_ms, unready_ms; /* since when */
	int64_t left_alone_until_ms;	 /* after it failed to wake, or to leave */
	int64_t rechecked_ms;		 /* when its pods last had nowhere else to go */
	enum removal_reason reason;
	bool ours;	/* we ordered or woke it */
	bool for_burst; /* for a pod of another cluster */
	bool defective; /* it joined, and its time ran out before it was usable */

	/* In an inventory. `expected` is made from the group's, `declared` and `learned`. */
	struct shape declared, learned, expected;
	const struct node *node; /* set by matching */
	struct errand *errand;	 /* the daemon's own */
};

struct group {
	const char *name;
	const char *pool;
	const char *family; /* groups made from one list of sizes share its bounds */
	size_t cluster;
	enum group_style style;
	bool keeps_nodes; /* its machines are stopped, not deleted, and come back as the same Nodes
			   */
	int min, max, spare;
	struct schedule schedule;
	int configured_priority, priority;
	int64_t cost_per_hour;
	int64_t billing_period_ms;
	struct group_policy policy;

	/* What a new node offers: by the provider's word, the file's, real nodes', and all three.
	 */
	struct shape described, declared, learned, expected;
	uint64_t learned_for; /* a hash of the first two at the time */

	VEC(struct machine *) machines;
	bool known;	     /* its machines have been listed, now or before a restart */
	const char *trouble; /* why nothing can be asked of its provider now, or NULL */
	int64_t added_ms, removed_ms, removal_failed_ms;

	int64_t failed_ms, backoff_ms;
	char *failure;
	enum err_kind failure_kind;
};

extern const char *const machine_state_names[MACHINE_STATE_COUNT + 1];
extern const char *const removal_reason_names[REMOVAL_REASON_COUNT + 1];

struct machine *group_add_machine(struct group *group, enum machine_state state, int64_t now_ms);
void group_drop_machine(struct group *group, struct machine *machine);
void group_free(struct group *group);

int group_count(const struct group *group, enum machine_state state);
/* The machines that it has or is getting, and is not giving back. */
int group_size(const struct group *group);
/* The bounds in force at this minute of the week. */
struct range group_bounds(const struct group *group, int minute_of_week);
bool group_is_unhealthy(const struct group *group, const struct policy *policy);
int64_t group_cost_per_hour(const struct group *group);

const char *machine_label(const struct machine *machine); /* for people */
const struct shape *machine_shape(const struct machine *machine);
bool machine_is_coming(const struct machine *machine);
bool machine_is_billed(const struct machine *machine);
/* A place in a pool that was never filled and could not be taken back. */
bool machine_is_dead_place(const struct machine *machine);
