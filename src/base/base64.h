/* base64.h - RFC 4648, the standard alphabet. Both append to `out`. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

void base64_encode(struct buf *out, const void *bytes, size_t length);
bool base64_decode(struct buf *out, const char *text, size_t length); /* skips white space */
