/* redfish.h - servers with a Redfish controller. */
#pragma once

#include "provider/provider.h"

extern const struct provider_type redfish_provider;
