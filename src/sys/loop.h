/* loop.h - the one event loop: timers, descriptors and signals. Callbacks must not block. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "sys/os_wait.h"

typedef void loop_fn(void *user);

/* Embedded in its owner, who stops it before freeing it. A zeroed timer is stopped. */
struct timer {
	int64_t due_ms; /* 0 while stopped */
	loop_fn *fire;
	void *user;
	struct timer *next;
};

/* Fires once, never from inside this call. Starting a running timer moves it. */
void timer_start(struct timer *timer, int64_t delay_ms, loop_fn *fire, void *user);
/* The same, but a timer that is already due sooner is left alone. */
void timer_hasten(struct timer *timer, int64_t delay_ms, loop_fn *fire, void *user);
void timer_stop(struct timer *timer);
bool timer_running(const struct timer *timer);

enum {
	LOOP_READ = OS_READ,
	LOOP_WRITE = OS_WRITE,
};

/* Replaces any earlier wish for the descriptor. Call loop_forget before closing it. */
void loop_watch(int fd, int events, void (*ready)(void *user, int events), void *user);
void loop_forget(int fd);
/* The handler runs from the loop, like any other callback. */
void loop_signal(int signal_number, loop_fn *handler, void *user);

/* Runs until loop_stop, and may be run again afterwards. */
void loop_run(void);
void loop_stop(void);
/* The longest that one callback has kept the loop from all else. */
int64_t loop_longest_stall_ms(void);

/* Never goes back, counts time suspended, and starts high: 0 means "never", years ago is > 0. */
int64_t now_ms(void);
/* Milliseconds since 1970. It can jump: use it for display and for others' timestamps only. */
int64_t wall_ms(void);
/* A random time from three quarters of `ms` up to `ms`. */
int64_t jitter_ms(int64_t ms);
