/* verdict.h - the answer to "does it fit?", and the wording of a no. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

enum fit {
	FIT_UNKNOWN, /* a rule that we do not model */
	FIT_NO,
	FIT_YES,
};

/* Appends to `why`, if there is one, and returns false. */
bool fit_refuse(struct buf *why, const char *format, ...) PRINTF(2, 3);
