/* os_wait.h - clocks, signals and select, for loop.c alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	OS_READ = 1,
	OS_WRITE = 2,
};

struct os_wish {
	int fd;
	int wanted, ready; /* OS_READ and OS_WRITE */
};

int64_t os_steady_ms(void);
int64_t os_wall_ms(void);
/* Returns early for a ready descriptor or a caught signal. A negative timeout is none. */
void os_wait(struct os_wish *wishes, size_t count, int64_t timeout_ms);
void os_catch_signal(int signal_number);
bool os_take_signal(int signal_number); /* whether it has come since the last call */
