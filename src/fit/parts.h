/* parts.h - what the sources of fit share. */
#pragma once

#include "fit/fit.h"

bool slot_has_pods(const struct slot *slot);
bool slot_is_selected(const struct slot *slot, const struct rules *rules, struct buf *why);
bool slot_is_tolerable(const struct slot *slot, const struct rules *rules, struct buf *why);

/* Walks the pods that are on a slot: first the real ones, then those placed. */
struct tenant {
	const struct pod *pod;
	const struct pod *next_real;
	size_t next_placed;
};
bool tenant_step(const struct slot *slot, struct tenant *tenant);
#define TENANTS_EACH(item, slot)                                                                   \
	for (struct tenant item = { .next_real = (slot)->pods }; tenant_step(slot, &(item));)

/* volumes.c */
enum fit volumes_fit(struct trial *trial, const struct pod *pod, const struct slot *slot,
		     struct buf *why);

/* crowd.c: affinity and spread, from counts of pods by domain that follow every change. */
bool crowd_admits(struct trial *trial, const struct pod *pod, const struct slot *slot,
		  struct buf *why);
bool crowd_treats_alike(struct trial *trial, const struct pod *a, const struct pod *b);
/* `change` is 1 after something has come, and -1 before it goes. */
void crowd_count_pod(struct trial *trial, const struct slot *slot, const struct pod *pod,
		     int change);
void crowd_count_slot(struct trial *trial, const struct slot *slot, int change);
void crowd_forget_slot(struct trial *trial, const struct slot *slot);
void crowd_free(struct trial *trial);
