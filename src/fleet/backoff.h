/* backoff.h - passing a group over after it has failed, for all pods or for one template. */
#pragma once

#include "fleet/link.h"

void group_back_off(struct group *group, const struct err *err, int64_t retry_after_ms);
/* Copies it, in place of any earlier one for that template. */
void group_remember_futility(struct group *group, const struct futility *futility);
