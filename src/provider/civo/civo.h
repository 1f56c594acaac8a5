/* civo.h - node pools of a Civo Kubernetes cluster. */
#pragma once

#include "provider/provider.h"

extern const struct provider_type civo_provider;
