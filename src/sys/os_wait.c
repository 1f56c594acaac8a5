#include "sys/os_wait.h"

#include <signal.h>
#include <sys/select.h>
#include <time.h>

#include "base/mem.h"

static volatile sig_atomic_t arrived[NSIG];

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t os_steady_ms(void)
{
	return read_clock(CLOCK_BOOTTIME);
}

int64_t os_wall_ms(void)
{
	return read_clock(CLOCK_REALTIME);
}

static void note_signal(int signal_number)
{
	arrived[signal_number] = 1;
}

/* Caught signals are let in only inside os_wait, so none can slip in just before it sleeps. */
void os_catch_signal(int signal_number)
{
	struct sigaction action = { .sa_handler = note_signal };
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, signal_number);
	sigprocmask(SIG_BLOCK, &one, NULL);
	sigaction(signal_number, &action, NULL);
}

bool os_take_signal(int signal_number)
{
	bool was_there = arrived[signal_number];

	arrived[signal_number] = 0;
	return was_there;
}

void os_wait(struct os_wish *wishes, size_t count, int64_t timeout_ms)
{
	struct timespec timeout = { (time_t)(timeout_ms / 1000),
				    (long)(timeout_ms % 1000) * 1000000 };
	fd_set readable;
	fd_set writable;
	sigset_t none;
	sigset_t usual;
	int highest = -1;

	FD_ZERO(&readable);
	FD_ZERO(&writable);
	for (size_t i = 0; i < count; i++) {
		if (wishes[i].wanted & OS_READ)
			FD_SET(wishes[i].fd, &readable);
		if (wishes[i].wanted & OS_WRITE)
			FD_SET(wishes[i].fd, &writable);
		highest = MAX(highest, wishes[i].fd);
		wishes[i].ready = 0;
	}
	sigemptyset(&none);
	if (pselect(highest + 1, &readable, &writable, NULL, timeout_ms < 0 ? NULL : &timeout,
		    &none) <= 0)
		return;
	/* pselect delivers no signal when a descriptor is ready, which a busy one always is. */
	sigprocmask(SIG_SETMASK, &none, &usual);
	sigprocmask(SIG_SETMASK, &usual, NULL);
	for (size_t i = 0; i < count; i++) {
		wishes[i].ready = (FD_ISSET(wishes[i].fd, &readable) ? OS_READ : 0) |
				  (FD_ISSET(wishes[i].fd, &writable) ? OS_WRITE : 0);
	}
}
