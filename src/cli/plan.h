/* plan.h - `burstd plan`: what the daemon would do now. */
#pragma once

#include "cli/cli.h"

int command_plan(const struct arguments *arguments);
