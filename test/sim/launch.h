/* launch.h - the one way into the real daemon, kept apart so that its names and ours never meet. */
#pragma once

_Noreturn void launch_daemon(void);
