/*
 * groups.h - which groups there are. A group is known by its type of provider, pool and style, and
 * a server by its name, so what is known of them outlives any renaming in the file.
 */
#pragma once

#include "fleet/link.h"

/* The settings must live until the group is given others. */
struct group *group_new(struct fleet *fleet, struct group_config *config);
void group_bind(struct group *group, struct group_config *config);
/* Its machines are no longer ours to touch, but count until they are gone. */
void group_orphan(struct group *group);
/* Takes back every order that has not left, so that the next plan decides again. */
void group_withdraw_orders(struct group *group);

/* Gives every group its settings in fleet->config. The earlier ones must still be readable. */
void groups_configure(struct fleet *fleet);
/* Forgets the machines, orphans and configurations that nothing needs any more. */
void groups_sweep(struct fleet *fleet);
void groups_free(struct fleet *fleet);
