/* hetzner.h - Hetzner Cloud servers. */
#pragma once

#include "provider/provider.h"

extern const struct provider_type hetzner_provider;
