/* node_template.h - a node that does not exist yet, with the DaemonSet pods that it would run. */
#pragma once

#include "model/snapshot.h"

struct node_template {
	const struct shape *shape;
	struct node_facts is;
	VEC(const struct pod *) daemons;
};

/* Borrows the shape, and the pods of the snapshot's DaemonSets. */
void node_template_init(struct node_template *template, const struct shape *shape,
			const struct snapshot *snapshot);
void node_template_free(struct node_template *template);
