/* sizing.h - from a machine type's hardware to what its node will offer. */
#pragma once

#include "model/shape.h"

#define SEVERAL_ZONES                                                                              \
	"it spans several zones, so a pod that needs one of them will not make it grow; use a group for each"

struct hardware {
	int64_t cores, memory_mib, disk_gib, gpus;
	const char *architecture; /* in any vendor's spelling; NULL for amd64 */
	const char *type, *region, *zone;
};

/*
 * Takes off what managed clusters commonly reserve. That is on the safe side for a plain kubelet,
 * and the first real node corrects it.
 */
void shape_from_hardware(struct shape *shape, const struct hardware *hardware);
/* One of cluster-autoscaler's node-template tags: `kind` is label, taint or resources. */
void shape_apply_template_tag(struct shape *shape, const char *kind, const char *name,
			      const char *value);
