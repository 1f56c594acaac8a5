/*
 * marks.h - what burstd puts on a Node. The marks say whose they are and how far a removal has
 * come, so whoever holds that Lease next can carry on from them alone.
 */
#pragma once

#include "base/json.h"

/* NAMESPACE/NAME of the Lease. */
#define ANNOTATION_OWNER "burstd.io/owner"
/* JSON: step, reason, pool and id. */
#define ANNOTATION_REMOVAL "burstd.io/removal"
/* The cordon is ours. */
#define ANNOTATION_CORDONED "burstd.io/cordoned"
/* A person's word that the Node is none of our machines. */
#define ANNOTATION_UNMANAGED "burstd.io/unmanaged"

enum node_mark {
	MARK_NONE,
	MARK_LEFTOVER, /* annotations whose taint someone has taken off */
	MARK_ASLEEP,
	MARK_REMOVING, /* the taint alone, as 0.1.0 put it */
	MARK_DRAINING,
	MARK_SENDING, /* the request to remove its machine may have left */
	MARK_ACCEPTED,
	MARK_COUNT,
};

/* Any of the strings may be NULL. */
struct marks {
	enum node_mark mark;
	const char *owner;
	const char *reason, *pool, *id; /* of a removal */
};

/* In the arena; NULL for a Node that has none. */
const struct marks *marks_read(struct arena *arena, const struct json *node);
bool marks_same(const struct marks *a, const struct marks *b);
/* The value of ANNOTATION_REMOVAL, or NULL if there is to be none. */
const char *marks_removal_text(struct arena *arena, const struct marks *marks);

static inline bool mark_is_removal(enum node_mark mark)
{
	return mark >= MARK_REMOVING;
}
