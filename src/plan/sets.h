/* sets.h - all or nothing: gangs of pods, and ProvisioningRequests. */
#pragma once

#include "plan/demand.h"

/* Holds the room of booked requests, buys for the others, and sets their conditions. */
void sets_serve_requests(struct planner *p);
/* Serves the gangs, and returns the demands that are in none. */
struct demands sets_serve_gangs(struct planner *p, const struct demands *demands);
