/* ipmi.h - servers with an IPMI 2.0 controller. */
#pragma once

#include "provider/provider.h"

extern const struct provider_type ipmi_provider;
