/* agent_pool.h - AKS agent pools. */
#pragma once

#include "provider/azure/account.h"

extern const struct azure_kind azure_agent_pool;
