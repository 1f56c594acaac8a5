/* pending.h - which of the pods that wait are demand. */
#pragma once

#include "plan/demand.h"

/* Opens a verdict for every unbound pod. Returns those not ignored, sorted, in the arena. */
struct demands pending_gather(struct planner *p);
