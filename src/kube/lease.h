/* lease.h - leader election by a Lease. Others' expiry is judged by our own clock alone. */
#pragma once

#include "kube/client.h"
#include "sys/loop.h"

#define ANNOTATION_ORDERS "burstd.io/orders"

struct lease {
	/* Filled in by the owner. The strings are copied at the start. */
	struct kube *kube;
	const char *namespace, *name;
	const char *identity; /* the same after a restart, and no other live process's */
	int64_t duration_ms;
	void (*changed)(void *user);
	void *user;

	bool answered; /* the first attempt is over */
	char *holder;
	struct err trouble;
	int64_t takings;  /* how often we have taken it from someone else, or from nobody */
	char *found_note; /* what it bore when it was last taken */
	uint64_t noted;	  /* the serial of the latest note that the API server has */

	struct arena arena;
	const char *path, *me;
	char *version, *acquired;
	int64_t transitions;
	char *note;
	uint64_t serial, sent_serial;
	bool ever_held, releasing;
	int64_t seen_ms, sent_ms, held_until_ms;
	struct timer timer;
};

void lease_start(struct lease *lease);
bool lease_held(const struct lease *lease);
/*
 * Leaves word for the next holder. With a higher serial than the last it is written at once, and
 * otherwise with the next renewal.
 */
void lease_set_note(struct lease *lease, const char *note, uint64_t serial);
/* Lets a standby take over at once. Calls `changed` when `releasing` has become false. */
void lease_release(struct lease *lease);
void lease_stop(struct lease *lease);
