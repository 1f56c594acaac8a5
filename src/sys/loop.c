#include "sys/loop.h"

#include "base/units.h"
#include "base/vec.h"
#include "sys/os.h"

#define CLOCK_START_MS (36500 * DAY_MS)

struct watcher {
	int wanted;
	void (*ready)(void *user, int events);
	void *user;
	bool asked; /* in this round, so that a reused number gets no stale readiness */
};

struct catcher {
	int signal_number;
	loop_fn *handler;
	void *user;
};

static struct timer *timers;	     /* soonest first */
static struct timer *due;	     /* taken off `timers`, and about to fire */
static VEC(struct watcher) watchers; /* by descriptor */
static VEC(struct os_wish) wishes;
static VEC(struct catcher) catchers;
static bool stopping;
static int64_t longest_stall_ms;

int64_t now_ms(void)
{
	return CLOCK_START_MS + os_steady_ms();
}

int64_t wall_ms(void)
{
	return os_wall_ms();
}

int64_t jitter_ms(int64_t ms)
{
	uint32_t chance;

	os_random(&chance, sizeof(chance));
	return ms - chance % (ms / 4 + 1);
}

static bool unlink_timer(struct timer **place, const struct timer *timer)
{
	while (*place && *place != timer)
		place = &(*place)->next;
	if (!*place)
		return false;
	*place = timer->next;
	return true;
}

void timer_stop(struct timer *timer)
{
	if (timer->due_ms && !unlink_timer(&due, timer))
		unlink_timer(&timers, timer);
	timer->due_ms = 0;
}

void timer_start(struct timer *timer, int64_t delay_ms, loop_fn *fire, void *user)
{
	struct timer **place = &timers;

	timer_stop(timer);
	*timer = (struct timer){ now_ms() + MAX(delay_ms, 0), fire, user, NULL };
	while (*place && (*place)->due_ms <= timer->due_ms)
		place = &(*place)->next;
	timer->next = *place;
	*place = timer;
}

void timer_hasten(struct timer *timer, int64_t delay_ms, loop_fn *fire, void *user)
{
	if (!timer->due_ms || timer->due_ms > now_ms() + delay_ms)
		timer_start(timer, delay_ms, fire, user);
}

bool timer_running(const struct timer *timer)
{
	return timer->due_ms != 0;
}

void loop_watch(int fd, int events, void (*ready)(void *user, int events), void *user)
{
	while (watchers.count <= (size_t)fd)
		(void)VEC_ADD(&watchers);
	watchers.items[fd] = (struct watcher){ events, ready, user, watchers.items[fd].asked };
}

void loop_forget(int fd)
{
	if ((size_t)fd < watchers.count)
		watchers.items[fd] = (struct watcher){ 0 };
}

void loop_signal(int signal_number, loop_fn *handler, void *user)
{
	*VEC_ADD(&catchers) = (struct catcher){ signal_number, handler, user };
	os_catch_signal(signal_number);
}

static void note_stall(int64_t since_ms)
{
	int64_t stall_ms = now_ms() - since_ms;

	longest_stall_ms = MAX(longest_stall_ms, stall_ms);
}

/* A timer started from one of these waits for the next round, after the descriptors. */
static void fire_timers(void)
{
	int64_t now = now_ms();
	struct timer **end = &due;

	while (timers && timers->due_ms <= now) {
		*end = timers;
		end = &timers->next;
		timers = timers->next;
	}
	*end = NULL;
	while (due) {
		struct timer *timer = due;
		int64_t started_ms = now_ms();

		timer_stop(timer);
		timer->fire(timer->user);
		note_stall(started_ms);
	}
}

static void wait_for_work(void)
{
	int64_t now = now_ms();

	wishes.count = 0;
	for (size_t fd = 0; fd < watchers.count; fd++) {
		struct watcher *watcher = &watchers.items[fd];

		watcher->asked = watcher->wanted != 0;
		if (watcher->asked)
			*VEC_ADD(&wishes) = (struct os_wish){ (int)fd, watcher->wanted, 0 };
	}
	os_wait(wishes.items, wishes.count, timers ? MAX(timers->due_ms - now, 0) : -1);
}

static void serve_descriptors(void)
{
	VEC_EACH(wish, &wishes) {
		struct watcher watcher = watchers.items[wish->fd];

		if (watcher.asked && (wish->ready & watcher.wanted)) {
			int64_t started_ms = now_ms();

			watcher.ready(watcher.user, wish->ready & watcher.wanted);
			note_stall(started_ms);
		}
	}
}

void loop_run(void)
{
	while (!stopping) {
		wait_for_work();
		for (size_t i = 0; i < catchers.count; i++) {
			if (os_take_signal(catchers.items[i].signal_number))
				catchers.items[i].handler(catchers.items[i].user);
		}
		serve_descriptors();
		fire_timers();
	}
	stopping = false;
}

void loop_stop(void)
{
	stopping = true;
}

int64_t loop_longest_stall_ms(void)
{
	return longest_stall_ms;
}
