/* workload.h - the controllers and the schedulers: pods come, are bound, and go. */
#pragma once

#include "world.h"

void workload_want(struct app *app, int count);
/* False if its budget forbids it. */
bool workload_evict(struct sim_pod *pod);
/* Deletes the pods of a Node at once, as when the Node itself goes. */
void workload_clear(struct host *host);
void workload_step(void);
