/* clusters.h - giving the fleet a configuration: the clusters to keep or open, then the groups. */
#pragma once

#include "fleet/fleet.h"

/* Keeps the clusters that are reached as before, with their caches and Leases. */
void clusters_configure(struct fleet *fleet, struct config *config);
/* For the start, where saved groups come between the two. */
void clusters_open(struct fleet *fleet, struct config *config);
void clusters_connect(struct fleet *fleet);
void clusters_free(struct fleet *fleet);
/* Marks signed so are ours too: the Lease has been renamed. */
void clusters_note_former_owner(struct fleet *fleet, const char *owner);
