#include "sys/spool.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/units.h"
#include "sys/loop.h"
#include "sys/os.h"

#define STANDARD_ERROR 2
#define MAX_HELD_BYTES (256 * KIB)
#define PATIENCE_AT_EXIT_MS 250

static struct buf held;
static void (*after_gap)(void); /* set while lines are refused */

/* Returns 0 once nothing is held, or else minus an errno. */
static int write_held(int64_t patience_ms)
{
	int64_t until_ms = now_ms() + patience_ms;
	size_t done = 0;
	ssize_t wrote = 1;

	while (done < held.length && wrote > 0) {
		const char *line = held.data + done;
		int64_t left_ms = until_ms - now_ms();

		wrote = os_write_some(STANDARD_ERROR, line, strcspn(line, "\n") + 1,
				      (int)MAX(left_ms, 0));
		done += (size_t)MAX(wrote, 0);
	}
	if (done < held.length) {
		buf_consume(&held, done);
		return wrote < 0 ? (int)wrote : -EIO;
	}
	buf_free(&held);
	return 0;
}

static void end_gap(void)
{
	void (*on_room)(void) = after_gap;

	after_gap = NULL;
	if (on_room)
		on_room();
}

static void finish(void)
{
	if (write_held(PATIENCE_AT_EXIT_MS) < 0)
		return;
	end_gap();
	write_held(PATIENCE_AT_EXIT_MS);
}

static void flush(void *user UNUSED, int events UNUSED)
{
	static bool will_finish;
	int result = write_held(0);

	/* A closed pipe or a full disk is always "ready"; the next line tries it again. */
	if (result == -EAGAIN)
		loop_watch(STANDARD_ERROR, LOOP_WRITE, flush, NULL);
	else
		loop_forget(STANDARD_ERROR);
	if (result == 0)
		end_gap();
	else if (!will_finish)
		will_finish = atexit(finish) == 0;
}

bool spool_add(const char *line, size_t length, void (*on_room)(void))
{
	if (held.length)
		flush(NULL, 0);
	if (after_gap || held.length + length > MAX_HELD_BYTES) {
		after_gap = on_room;
		return false;
	}
	buf_add(&held, line, length);
	flush(NULL, 0);
	return true;
}
