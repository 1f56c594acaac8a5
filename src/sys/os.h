/* os.h - the process and its host. The os*.c files are all that a simulation replaces. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

const char *os_getenv(const char *name); /* NULL if unset */
const char *os_hostname(void);
/* This host's /etc/machine-id and kernel boot id, as a Node's nodeInfo has them; "" if unknown. */
const char *os_machine_id(void);
const char *os_boot_id(void);
int os_pid(void);
void os_random(void *bytes, size_t length);
/* Minutes since Monday 00:00, local time. */
int os_minute_of_week(int64_t unix_ms);
/* Writes all of it to standard output (1) or standard error (2). */
void os_write_all(int fd, const char *bytes, size_t length);
/* Tells the service manager, if there is one: "READY=1", "WATCHDOG=1", "STATUS=...". */
void os_notify(const char *message);

/* For loop.c alone. */

struct os_wish {
	int fd;
	int wanted, ready; /* LOOP_READ and LOOP_WRITE */
};

int64_t os_steady_ms(void);
int64_t os_wall_ms(void);
/* Returns early for a ready descriptor or a caught signal. A negative timeout is none. */
void os_wait(struct os_wish *wishes, size_t count, int64_t timeout_ms);
void os_catch_signal(int signal_number);
bool os_take_signal(int signal_number); /* whether it has come since the last call */
