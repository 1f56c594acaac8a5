/* check.h - `burstd check`: the file, then each cluster, permission and provider. */
#pragma once

#include "cli/cli.h"

int command_check(const struct arguments *arguments);
