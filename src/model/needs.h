/* needs.h - what a pod asks for, by name, summed as the scheduler sums it. */
#pragma once

#include "model/amounts.h"

/* Of one pod. With more it is unreadable; it could not run anyway. */
#define MAX_UNOFFERED_NEEDS 32

struct need {
	const char *name;
	int64_t value;
};

struct needs {
	size_t count, unoffered;
	bool unreadable; /* a bad quantity, or a name too many */
	/* Those below FIRST_OTHER_RESOURCE are at their numbers. Any value may be zero. */
	struct need items[MAX_RESOURCES + MAX_UNOFFERED_NEEDS];
};

/* Includes one of "pods". `status` may be NULL. The names live as long as the JSON. */
void needs_sum(struct needs *total, const struct json *spec, const struct json *status);
