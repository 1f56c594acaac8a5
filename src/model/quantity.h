/* quantity.h - Kubernetes quantities as integers: thousandths for "cpu", whole units otherwise. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"

/* Larger values are cut down to this, so that the sum over a node cannot overflow. */
#define QUANTITY_MAX (INT64_C(1) << 52)

/* Rounds up, as Kubernetes does. Refuses what is negative. */
bool quantity_parse(const char *resource, const char *text, int64_t *amount);
struct short_text quantity_text(const char *resource, int64_t amount); /* for people; may round */
