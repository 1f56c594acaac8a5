/* exec.h - machines that the user's own program manages. */
#pragma once

#include "provider/provider.h"

extern const struct provider_type exec_provider;
