/* keys.h - every key that is not one provider's own. The reference manual is made from these. */
#pragma once

#include "base/conf.h"

extern const struct conf_key settings_keys[], policy_keys[], group_policy_keys[], cluster_keys[],
	provider_keys[], https_keys[], cloud_keys[], metal_keys[], discovery_keys[], group_keys[],
	pool_maker_keys[], metal_group_keys[], machine_keys[], shape_keys[];
