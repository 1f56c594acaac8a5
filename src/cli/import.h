/* import.h - `burstd import`: a configuration from cluster-autoscaler's manifest. */
#pragma once

#include "cli/cli.h"

int command_import(const struct arguments *arguments);
