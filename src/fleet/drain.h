/*
 * drain.h - emptying a node: wait for its taint, pause, look, evict, and look again until no pod is
 * left. The looking goes on until the removal has been sent, since the gate wants fresh evidence.
 */
#pragma once

#include "fleet/link.h"

/* In a tick: starts, moves on or stops its drain, as its state says. */
void drain_tend(struct machine *machine);
void drain_stop(struct machine *machine);
