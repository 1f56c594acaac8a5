/* status.h - `burstd status`: the status file, for people. */
#pragma once

#include "cli/cli.h"

int command_status(const struct arguments *arguments);
