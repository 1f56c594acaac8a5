/* close.h - the end of a provider. */
#pragma once

#include "provider/provider.h"

/* Cancels its operations, and releases all that it holds but its own memory. */
void provider_close(struct provider *provider);
