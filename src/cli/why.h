/* why.h - `burstd why`: why a pod waits or a node stays. */
#pragma once

#include "cli/cli.h"

int command_why(const struct arguments *arguments);
