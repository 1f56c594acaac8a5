/* azure.h - Azure: scale sets, AKS agent pools and plain VMs. */
#pragma once

#include "provider/provider.h"

extern const struct provider_type azure_provider;
