/* objects.h - a snapshot from files: kubectl's output, and manifests as "what if I applied this?"
 */
#pragma once

#include "model/snapshot.h"

/* `known` counts the objects that were of a kind that matters. */
int objects_read_file(struct snapshot *snapshot, const char *path, int *known, struct err *err);
