/*
 * pool.h - changes to a pool, one at a time. An order is an absolute count, so sending it again is
 * harmless; but one that got no reply may still arrive, so no other is sent until it cannot.
 */
#pragma once

#include "fleet/link.h"

/* Makes one order of the planned machines, for the Lease and the state file to take note of. */
void pool_open_order(struct group *group);
void pool_send(struct group *group);
