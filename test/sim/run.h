/* run.h - one run of the simulation, from an empty world to its verdict. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* After world_reset. */
void run_begin(void);
void run_for(int64_t ms);
/* Stops the faults, waits for the world to settle, and stops the daemons. */
void run_end(void);
