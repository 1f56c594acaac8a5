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
