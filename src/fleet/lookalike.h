/* lookalike.h - a working Node, in any cluster that we watch, that may be a given machine. */
#pragma once

#include "fleet/link.h"

struct lookalike {
	const struct node *node; /* NULL if there is none */
	const struct cluster *cluster;
};

struct lookalike lookalike_of(const struct machine *machine);
