/* conflicts.h - finding where the witnesses disagree, and saying so with the fix. */
#pragma once

#include "fleet/link.h"

/* In a tick, after the group's machines have been heard and its count judged. */
void conflicts_find(struct group *group);
