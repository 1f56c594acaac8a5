/* conflict.h - witnesses that disagree about a machine or a pool, and what a person can do. */
#pragma once

#include <stdbool.h>

enum conflict_kind {
	CONFLICT_OFF,	    /* its provider says off, and its Node is Ready */
	CONFLICT_MISSING,   /* its provider says gone or going, and its Node is Ready */
	CONFLICT_SMALLER,   /* a pool's count is below its machines */
	CONFLICT_UNMATCHED, /* it is on, and no Node is known to be it */
	CONFLICT_ELSEWHERE, /* it may be working in another cluster */
	CONFLICT_LINGERING, /* it was to go, and is still there */
	CONFLICT_FOREIGN,   /* another burstd has marked its Node */
	CONFLICT_ORPHANED,  /* no group of the file has it */
	CONFLICT_KIND_COUNT,
};

struct conflict {
	enum conflict_kind kind;
	const char *message, *fix;
	const char *node_name; /* the Node concerned, or NULL */
	bool is_posted;	       /* as an event */
};

extern const char *const conflict_kind_names[CONFLICT_KIND_COUNT];

/* Copies `found`, which is NULL for none, into *conflict. Returns whether that changed it. */
bool conflict_set(struct conflict **conflict, const struct conflict *found);
