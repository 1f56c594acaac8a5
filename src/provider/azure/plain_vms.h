/* plain_vms.h - plain VMs in an availability set. */
#pragma once

#include "provider/azure/account.h"

extern const struct azure_kind azure_plain_vms;
