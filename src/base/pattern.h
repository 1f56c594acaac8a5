/* pattern.h - unanchored patterns in the common forms of RE2, as cluster-autoscaler reads them. */
#pragma once

#include <stdbool.h>

#include "base/err.h"

/* NULL, with the form named in the error, for one that is invalid or not supported. */
struct pattern *pattern_compile(const char *text, struct err *err);
bool pattern_matches(const struct pattern *pattern, const char *text);
void pattern_free(struct pattern *pattern);
