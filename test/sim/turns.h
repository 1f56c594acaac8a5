/*
 * turns.h - the clock, and whose turn it is. One process runs at a time: a daemon's, or the
 * script's, which starts them. Whichever has the turn also moves the world on.
 */
#pragma once

#include "world.h"

/* `step` is called every STEP_MS. */
void turns_begin(void (*step)(void));
/* For the script. Returns early if a rule is broken or the trap springs. */
void turns_run(int64_t until_ms);
void turns_end(void); /* kills the daemons that are left */

/* For a daemon. Returns early if there is news, and late if it is frozen. */
void turns_wait(int64_t until_ms);
