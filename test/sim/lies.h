/*
 * lies.h - what a provider says, when that is not the truth. A lie is bent to its hearer, so that
 * it hides only what some other witness can speak for.
 */
#pragma once

#include "world.h"

struct view {
	int count; /* a Civo pool's */
	int length;
	struct shown {
		const struct host *host;
		bool as_deleting;
	} hosts[MAX_HOSTS];
};

void lie_begin(struct pool *pool, enum lie_kind kind, int64_t for_ms);
bool lie_is_told(const struct pool *pool);
/* To be called just before a change, which the lists may then be slow to show. */
void lie_maybe_lag(struct pool *pool);

void lie_view(const struct pool *pool, const struct daemon *hearer, struct view *view);
bool lie_says_on(const struct host *server);
/* Whether the cloud takes another DELETE of this deleted machine, and lowers the count again. */
bool lie_deletes_again(const struct host *host);
