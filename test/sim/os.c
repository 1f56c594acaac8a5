/* The host, the clock and the disk, in place of src/sys/os*.c. */
#include "sys/os.h"

#include <signal.h>
#include <string.h>

#include "sim.h"
#include "sys/file.h"
#include "sys/os_wait.h"

#define MAX_WAKINGS_AT_ONE_INSTANT 20000

static const char kubeconfig[] = "{contexts: [{name: a, context: {cluster: a}}],"
				 " clusters: [{name: a, cluster: {server: 'http://127.0.0.1:1'}}]}";
static bool wants_reload, wants_stop;

const char *os_getenv(const char *name UNUSED)
{
	return NULL;
}

const char *os_hostname(void)
{
	return "sim";
}

const char *os_machine_id(void)
{
	return "";
}

const char *os_boot_id(void)
{
	return "";
}

int os_pid(void)
{
	return 1;
}

void os_random(void *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		((unsigned char *)bytes)[i] = (unsigned char)roll(256);
}

int os_minute_of_week(int64_t unix_ms UNUSED)
{
	return 0;
}

void os_write_all(int fd UNUSED, const char *bytes, size_t length)
{
	const size_t time_and_space = 21;

	note("%.*s", (int)(length - time_and_space - 1), bytes + time_and_space);
}

void os_notify(const char *message UNUSED)
{
}

int64_t os_steady_ms(void)
{
	return world->now_ms;
}

int64_t os_wall_ms(void)
{
	return EPOCH_MS + world->now_ms + world->clock_error_ms;
}

void os_catch_signal(int signal_number UNUSED)
{
}

bool os_take_signal(int signal_number)
{
	bool *wanted = signal_number == SIGHUP ? &wants_reload : &wants_stop;
	bool has_come = *wanted;

	*wanted = false;
	return has_come;
}

static void pass_time(int64_t until_ms)
{
	world->now_ms = MAX(world->now_ms, MIN(until_ms, world->next_step_ms));
	if (world->now_ms < world->next_step_ms)
		return;
	world_step();
	wants_reload = wants_reload || (misfortune(1) && roll(4) == 0);
}

static bool find_ready(struct os_wish *wishes, size_t count)
{
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		wishes[i].ready =
			network_is_ready(wishes[i].fd, wishes[i].wanted) ? wishes[i].wanted : 0;
		any |= wishes[i].ready != 0;
	}
	return any;
}

void os_wait(struct os_wish *wishes, size_t count, int64_t timeout_ms)
{
	static int wakings;
	static bool has_ended;
	int64_t began_ms = world->now_ms;
	int64_t until_ms = timeout_ms < 0 ? INT64_MAX : began_ms + timeout_ms;

	while (!find_ready(wishes, count) && world->now_ms < until_ms && !wants_reload) {
		int64_t network_ms = network_next_ms();

		pass_time(MIN(until_ms, network_ms));
	}
	wakings = world->now_ms == began_ms ? wakings + 1 : 0;
	if (wakings > MAX_WAKINGS_AT_ONE_INSTANT)
		violation("the loop spins");
	if (world->now_ms >= world->end_ms && !has_ended) {
		check_settled();
		has_ended = wants_stop = true;
	}
}

int file_read(const char *path, size_t max_bytes UNUSED, struct buf *out, struct err *err)
{
	buf_truncate(out, 0);
	if (str_eq(path, "/burstd.conf")) {
		/* The first thing that a new process does; the world has gone on without it. */
		for (int64_t until_ms = world->now_ms + world->downtime_ms;
		     world->now_ms < until_ms;)
			pass_time(until_ms);
		world->downtime_ms = 0;
		write_configuration(out);
	} else if (str_eq(path, "/kubeconfig") || str_eq(path, "/secret")) {
		buf_puts(out, str_eq(path, "/secret") ? "a-secret" : kubeconfig);
	} else if (str_ends(path, "state.json") && *world->disk) {
		buf_puts(out, world->disk);
	} else {
		return err_set(err, ERR_NOT_FOUND, "no %s", path);
	}
	return 0;
}

int file_replace(const char *path, const char *bytes, size_t length, int flags UNUSED,
		 struct err *err)
{
	if (!str_ends(path, "state.json"))
		return 0;
	maybe_crash();
	if (misfortune(10) || length >= sizeof(world->disk)) {
		world->lost_disk = true;
		return err_set(err, ERR_CONFIG, "the disk is full");
	}
	memcpy(world->disk, bytes, length + 1);
	maybe_crash();
	return 0;
}

int file_rename(const char *from UNUSED, const char *to UNUSED, struct err *err UNUSED)
{
	*world->disk = '\0';
	return 0;
}

bool file_claim(const char *path UNUSED)
{
	return true;
}

uint64_t file_stamp(const char *path UNUSED)
{
	return 1;
}
