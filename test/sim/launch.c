#include "launch.h"

#include <stdlib.h>

#include "cli/cli.h"

void launch_daemon(void)
{
	exit(command_run(&(struct arguments){ .config = "/burstd.conf" }));
}
