/* sightings.h - noting what a list says of each machine. What is believed is witness.c's matter. */
#pragma once

#include "fleet/link.h"

/* Both return whether anything is news. */
bool sightings_of_group(struct group *group, const struct listing *listing, int64_t asked_ms);
bool sighting_of_machine(struct machine *machine, const struct instance *instance,
			 int64_t asked_ms);
