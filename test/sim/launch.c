#include "launch.h"

#include <stdlib.h>

#include "cli/run.h"

void launch_daemon(void)
{
	exit(command_run(&(struct arguments){ .config = "/burstd.conf" }));
}
