/* The process and its host. */
#include "sys/os.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "base/str.h"
#include "sys/os_file.h"

#define ID_BYTES 64
#define LONGEST_WRITE_US 10000

const char *os_getenv(const char *name)
{
	return getenv(name);
}

const char *os_hostname(void)
{
	static char name[256];

	if (!*name && gethostname(name, sizeof(name) - 1) < 0)
		str_copy(name, sizeof(name), "unknown");
	return name;
}

static const char *read_id(const char *path, char id[ID_BYTES])
{
	struct buf text = { 0 };
	struct err ignored;

	if (!*id && file_read(path, ID_BYTES, &text, &ignored) == 0 && text.length)
		str_copy(id, ID_BYTES, str_trim(text.data));
	buf_free(&text);
	return id;
}

const char *os_machine_id(void)
{
	static char id[ID_BYTES];

	return read_id("/etc/machine-id", id);
}

const char *os_boot_id(void)
{
	static char id[ID_BYTES];

	return read_id("/proc/sys/kernel/random/boot_id", id);
}

int os_pid(void)
{
	return getpid();
}

void os_random(void *bytes, size_t length)
{
	for (size_t have = 0; have < length;) {
		ssize_t got = getrandom((char *)bytes + have, length - have, 0);

		if (got < 0 && errno != EINTR) {
			perror("burstd: getrandom");
			_Exit(1);
		}
		have += (size_t)MAX(got, 0);
	}
}

int os_minute_of_week(int64_t unix_ms)
{
	time_t seconds = (time_t)(unix_ms / 1000);
	struct tm local = { 0 };

	localtime_r(&seconds, &local);
	return ((local.tm_wday + 6) % 7 * 24 + local.tm_hour) * 60 + local.tm_min;
}

void os_write_all(int fd, const char *bytes, size_t length)
{
	for (size_t sent = 0; sent < length;) {
		ssize_t wrote = write(fd, bytes + sent, length - sent);

		if (wrote < 0 && errno != EINTR)
			return;
		sent += (size_t)MAX(wrote, 0);
	}
}

static void interrupt(int signal_number UNUSED)
{
}

static void prepare_signals(void)
{
	static bool is_prepared;
	sigset_t alarm;

	if (is_prepared)
		return;
	is_prepared = true;
	signal(SIGPIPE, SIG_IGN);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigprocmask(SIG_UNBLOCK, &alarm, NULL);
}

/*
 * Room can be less than we need, or go to another writer first, so an alarm ends a write that
 * blocks after all. It repeats, in case it comes just before the write.
 */
ssize_t os_write_some(int fd, const char *bytes, size_t length, int patience_ms)
{
	const struct timeval soon = { .tv_usec = LONGEST_WRITE_US };
	struct pollfd wish = { .fd = fd, .events = POLLOUT };
	ssize_t wrote;

	prepare_signals();
	if (poll(&wish, 1, patience_ms) <= 0)
		return -EAGAIN;
	setitimer(ITIMER_REAL, &(struct itimerval){ soon, soon }, NULL);
	wrote = write(fd, bytes, length);
	if (wrote < 0)
		wrote = errno == EINTR ? -EAGAIN : -errno;
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	return wrote;
}

int os_descriptor_limit(void)
{
	struct rlimit limit = { FD_SETSIZE, FD_SETSIZE };

	getrlimit(RLIMIT_NOFILE, &limit);
	return (int)MIN(limit.rlim_cur, FD_SETSIZE);
}

void os_notify(const char *message)
{
	const char *path = getenv("NOTIFY_SOCKET");
	struct sockaddr_un to = { .sun_family = AF_UNIX };
	size_t length = path ? strlen(path) : 0;
	int fd;

	if (!length || length >= sizeof(to.sun_path))
		return;
	memcpy(to.sun_path, path, length);
	if (*path == '@')
		to.sun_path[0] = '\0';
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return;
	sendto(fd, message, strlen(message), MSG_NOSIGNAL, (struct sockaddr *)&to,
	       (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
	close(fd);
}
