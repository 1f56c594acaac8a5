/* run.h - `burstd run`: the process around the daemon. */
#pragma once

#include "cli/cli.h"

int command_run(const struct arguments *arguments);
