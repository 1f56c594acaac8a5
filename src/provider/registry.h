/* registry.h - the types of provider in this build. */
#pragma once

#include "provider/provider.h"

extern const struct provider_type *const provider_types[]; /* ends with NULL */

const struct provider_type *provider_type_named(const char *name); /* or NULL */
