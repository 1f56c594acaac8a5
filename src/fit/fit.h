/*
 * fit.h - would the scheduler put this pod on this node? Pure: no I/O, no clock.
 *
 * A trial is a scratch pad over a snapshot, in which nodes can be added and withdrawn and pods
 * placed, and all of it undone. The snapshot must not change while a trial lives.
 */
#pragma once

#include "model/snapshot.h"

enum fit {
	FIT_UNKNOWN, /* a rule that we do not model */
	FIT_NO,
	FIT_YES,
};

enum slot_state {
	SLOT_OPEN,
	SLOT_CLOSED,  /* keeps its pods, and takes no more */
	SLOT_EMPTIED, /* its pods have left; the Node stays, tainted, and is still a domain */
	SLOT_GONE,
};

/* A node in a trial. */
struct slot {
	const struct node_facts *is;
	const char *name;	   /* NULL for one that does not exist yet */
	const struct pod *pods;	   /* that really run there */
	const struct shape *shape; /* of an imagined node, or NULL */
	const struct node *node;   /* the real one, if any */
	enum slot_state state;
	size_t index;
	VEC(const struct pod *) placed; /* by the trial */
	size_t daemons;			/* how many of those, at the front, came with the node */
	int64_t free[];			/* by resource */
};

struct trial {
	const struct snapshot *snapshot;
	VEC(struct slot *) slots;
	uint64_t work; /* roughly, comparisons made: for a caller that keeps a budget */

	struct arena arena;
	int resources;
	VEC(struct slot *) spare_slots;
	VEC(struct step) journal;
	struct crowd *crowd;
};

/* A node that does not exist yet, with the DaemonSets' pods that would land on it. */
struct mould {
	const struct shape *shape;
	struct node_facts is;
	VEC(const struct pod *) daemons;
};

/* Every resource must have its number by now. The trial starts with no slots. */
void trial_init(struct trial *trial, const struct snapshot *snapshot);
void trial_free(struct trial *trial);
struct slot *trial_add_node(struct trial *trial, const struct node *node, enum slot_state state);
/* `joining` is the Node, if it has registered but is not yet what the mould promises. */
struct slot *trial_add_mould(struct trial *trial, const struct mould *mould, const char *name,
			     const struct node *joining);
void trial_set_state(struct trial *trial, struct slot *slot, enum slot_state state);
void trial_place(struct trial *trial, struct slot *slot, const struct pod *pod);
size_t trial_mark(const struct trial *trial);
void trial_undo(struct trial *trial, size_t mark);

void mould_init(struct mould *mould, const struct shape *shape, const struct snapshot *snapshot);
void mould_free(struct mould *mould);

/* Unless the answer is yes, and if `why` is not NULL, appends the reason to it. */
enum fit fit_pod(struct trial *trial, const struct pod *pod, const struct slot *slot,
		 struct buf *why);
/* Changes no verdict. Counting a pod's neighbours is cheapest before many have been placed. */
void fit_expect(struct trial *trial, const struct pod *pod);
/* Only what never changes: the node's labels and taints. */
bool fit_node_rules(const struct rules *rules, const struct slot *slot, struct buf *why);
/* Whether placing other pods can open a node to this one. */
bool fit_depends_on_others(const struct pod *pod);
/* Whether every verdict on the one holds for the other. */
bool fit_alike(struct trial *trial, const struct pod *a, const struct pod *b);

/* Appends to `why`, if there is one, and returns false. */
bool fit_refuse(struct buf *why, const char *format, ...) PRINTF(2, 3);

/* NULL if the node lacks it. An imagined node's host name equals no other text. */
const char *slot_label(const struct slot *slot, const char *key);
