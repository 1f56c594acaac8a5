/* schedule.h - other bounds for a group at some times of the week: "Mon-Fri 08:00-18:00 min=2". */
#pragma once

#include "base/err.h"
#include "base/vec.h"

struct window {
	unsigned days;		      /* bit 0 is Monday */
	int start_minute, end_minute; /* it runs past midnight unless the end is later */
	int min, max;		      /* -1 leaves the group's own */
};

struct schedule {
	struct window *items;
	size_t count, room;
};

/* Windows are separated by commas. */
int schedule_parse(struct schedule *schedule, struct arena *arena, const char *text,
		   struct err *err);
/* The first window that holds the minute (from Monday 00:00), or NULL. */
const struct window *schedule_window(const struct schedule *schedule, int minute_of_week);
