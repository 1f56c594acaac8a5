/* scale_set.h - virtual machine scale sets, uniform and flexible. */
#pragma once

#include "provider/azure/account.h"

extern const struct azure_kind azure_scale_set;

void azure_discover(struct op *op);
