/* state_write.h - what must survive a restart, as JSON. docs/formats.md describes it. */
#pragma once

#include "base/json_write.h"
#include "ctl/priority_source.h"

/* Returns the length of the part whose change is worth a write of its own. */
size_t state_write(const struct fleet *fleet, const struct priority_source *priorities,
		   struct json_writer *w);
