/* daemons.h - what can be done to a daemon from outside, and what it has had the means to know. */
#pragma once

#include "world.h"

void daemon_install(struct daemon *daemon); /* it starts at once */
/* After either it starts again by itself. */
void daemon_kill(struct daemon *daemon, int64_t downtime_ms);
void daemon_stop(struct daemon *daemon, int64_t downtime_ms);
void daemon_reload(struct daemon *daemon);
void daemon_freeze(struct daemon *daemon, int64_t for_ms);
void daemon_cut_off(struct daemon *daemon, int64_t for_ms, bool only_from_lease);
void daemon_leave_unread(struct daemon *daemon, int64_t for_ms);
/* These two are for one that is not running, or is about to be killed. */
void daemon_lose_state(struct daemon *daemon);
void daemon_damage_state(struct daemon *daemon);

int64_t daemon_roll_downtime_ms(void);
/* May end the calling daemon's process on the spot. */
void daemon_maybe_crash(int weight);
void daemon_note_start(struct daemon *daemon);
void daemon_note_exit(struct daemon *daemon, int wait_status);
_Noreturn void daemon_die(void);

/* Whether it ordered the machine or has been shown it, and has not lost that memory. */
bool daemon_knows(const struct daemon *daemon, const struct host *host);
bool daemon_knows_count(const struct daemon *daemon, const struct pool *pool);
