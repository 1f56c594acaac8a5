/* singles.h - making, waking and removing machines one by one, each under its name. */
#pragma once

#include "fleet/link.h"

/* Opens the orders whose turn has come, for the Lease and the state file to take note of. */
void singles_open_orders(struct group *group);
void singles_send(struct group *group);
