/* groups.h - the [group] and [machine] sections, and settings for groups that have no section. */
#pragma once

#include "config/settings.h"

void config_read_groups(struct config *config, enum config_use use);

/* What these two give lives as long as the configuration, and is not among its groups. */

/* For a group that the provider found by its tags, with every other setting at its default. */
struct group_config *config_discovered_group(struct config *config, struct provider *provider,
					     const char *name, struct range bounds,
					     struct err *err);
/* For one that the file has dropped. Its provider is NULL if none of the file's can list it. */
struct group_config *config_orphan_group(struct config *config, const struct group_config *former);
