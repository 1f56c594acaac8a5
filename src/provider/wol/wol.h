/* wol.h - servers that are woken by Wake-on-LAN. */
#pragma once

#include "provider/provider.h"

extern const struct provider_type wol_provider;
