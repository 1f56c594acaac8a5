/* os.h - the process and its host. The os*.c files are all that a simulation replaces. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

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
/*
 * Writes what it takes within `patience_ms`, whatever it is, and leaves its flags alone: other
 * processes may share them. Returns the count, or minus an errno. Up to PIPE_BUF bytes go into a
 * pipe whole or not at all.
 */
ssize_t os_write_some(int fd, const char *bytes, size_t length, int patience_ms);
/* How many descriptors this process can have open and watch. */
int os_descriptor_limit(void);
/* Tells the service manager, if there is one: "READY=1", "WATCHDOG=1", "STATUS=...". */
void os_notify(const char *message);
