/* config.h - reading the configuration file. */
#pragma once

#include "config/settings.h"

#define DEFAULT_CONFIG_PATH "/etc/burstd/burstd.conf"

/* Never NULL. */
struct config *config_load(const char *path, enum config_use use);
void config_free(struct config *config);
void config_log_errors(const struct config *config);
