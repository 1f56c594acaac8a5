/* amounts.h - so much of each resource. Resources are numbered, so that fitting compares arrays. */
#pragma once

#include "base/json.h"

#define MAX_RESOURCES 256

enum {
	RESOURCE_CPU,
	RESOURCE_MEMORY,
	RESOURCE_PODS,
	RESOURCE_STORAGE,
	FIRST_OTHER_RESOURCE,
};

int resource_number(const char *name); /* -1 once there are MAX_RESOURCES others */
const char *resource_name(int resource);
int resource_count(void);
bool resource_is_device(const char *name); /* advertised by a plugin, some time after boot */
bool resource_is_gpu(const char *name);

/* Interned (base/intern.h), in order of number. NULL has none. */
struct amounts {
	int64_t count;
	struct amount {
		int64_t resource;
		int64_t value;
	} items[];
};

/* The form to calculate in. Zeroed, it is empty. */
struct tally {
	int64_t of[MAX_RESOURCES];
	bool unreadable; /* a bad quantity, or a name too many */
};

void tally_set(struct tally *tally, const char *name, int64_t value);
/* Sets each that the object ({"cpu": "100m"}) names. */
void tally_read(struct tally *tally, const struct json *object);
void tally_add(struct tally *tally, const struct tally *more);
void tally_raise(struct tally *tally, const struct tally *least);

const struct amounts *amounts_from(const struct tally *tally); /* leaves out zeroes */
int64_t amounts_get(const struct amounts *amounts, int resource);
int64_t amounts_gpus(const struct amounts *amounts);
