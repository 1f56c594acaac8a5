/*
 * witness.h - what a machine's provider, its Node, its marks and the clock say, turned into events.
 * A provider's "off" or "gone" is believed only when no kubelet says otherwise.
 */
#pragma once

#include "fleet/link.h"

/* In a tick, after matching, and only while its cluster is in view. */
void witness_machine(struct machine *machine);
/* Whether its provider says off, gone or going against a kubelet that should be silent if so. */
bool witness_is_contradicted(const struct machine *machine);
/* It joined, or was ordered for, a cluster that is not its group's now. */
bool witness_is_elsewhere(const struct machine *machine);
