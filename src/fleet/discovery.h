/* discovery.h - groups that a provider finds by their tags. */
#pragma once

#include "fleet/fleet.h"

void discovery_start(struct fleet *fleet);
void discovery_stop(struct fleet *fleet);
bool discovery_has_answered(const struct fleet *fleet);
void discovery_list_problems(const struct fleet *fleet, struct arena *arena,
			     struct strings *problems);
