#include "daemons.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dice.h"
#include "journal.h"

#define EXIT_KILLED 9
/* A list that is read only to prepare a write teaches nothing; the next routine one does. */
#define SURELY_LISTED_MS (REFRESH_MS + LAG_MS)

void daemon_install(struct daemon *daemon)
{
	daemon->is_installed = true;
	daemon->starts_ms = world->now_ms;
}

void daemon_kill(struct daemon *daemon, int64_t downtime_ms)
{
	if (!daemon->pid)
		return;
	note("* %s is killed", daemon->name);
	world->tally.crashes++;
	daemon->is_doomed = true;
	daemon->downtime_ms = downtime_ms;
}

void daemon_stop(struct daemon *daemon, int64_t downtime_ms)
{
	if (!daemon->pid || daemon->told_to_stop_ms)
		return;
	note("* %s is told to stop", daemon->name);
	daemon->has_terminate = true;
	daemon->told_to_stop_ms = world->now_ms;
	daemon->downtime_ms = downtime_ms;
	daemon->wakes_ms = 0;
}

void daemon_reload(struct daemon *daemon)
{
	daemon->has_hangup = true;
	daemon->wakes_ms = 0;
}

void daemon_freeze(struct daemon *daemon, int64_t for_ms)
{
	note("* %s is frozen for %s", daemon->name, duration_text(for_ms).text);
	daemon->frozen_until_ms = world->upset_ms = world->now_ms + for_ms;
}

void daemon_cut_off(struct daemon *daemon, int64_t for_ms, bool only_from_lease)
{
	note("* %s cannot reach %s for %s", daemon->name,
	     only_from_lease ? "its Lease" : "any API server", duration_text(for_ms).text);
	daemon->cut_off_until_ms = world->upset_ms = world->now_ms + for_ms;
	daemon->only_lease_is_cut = only_from_lease;
}

void daemon_leave_unread(struct daemon *daemon, int64_t for_ms)
{
	note("* nobody reads the log of %s for %s", daemon->name, duration_text(for_ms).text);
	daemon->unread_until_ms = world->now_ms + for_ms;
}

static void forget(struct daemon *daemon)
{
	daemon->state_is_behind = true;
	memset(daemon->saved_informed_ms, 0, sizeof(daemon->saved_informed_ms));
}

void daemon_lose_state(struct daemon *daemon)
{
	note("* %s loses its state", daemon->name);
	*daemon->state = '\0';
	forget(daemon);
}

void daemon_damage_state(struct daemon *daemon)
{
	note("* the state of %s is damaged", daemon->name);
	daemon->state[strlen(daemon->state) / 2] = '\0';
	forget(daemon);
}

int64_t daemon_roll_downtime_ms(void)
{
	return roll_ms(0, roll(4) ? 2 * SECOND_MS : 10 * MINUTE_MS);
}

void daemon_die(void)
{
	_exit(EXIT_KILLED);
}

void daemon_maybe_crash(int weight)
{
	if (!misfortune(FAULT_KILLS, weight))
		return;
	daemon_kill(self, daemon_roll_downtime_ms());
	daemon_die();
}

void daemon_note_start(struct daemon *daemon)
{
	if (daemon->state_is_behind)
		daemon->forgot_ms = world->now_ms;
	memcpy(daemon->informed_ms, daemon->saved_informed_ms, sizeof(daemon->informed_ms));
	daemon->is_doomed = daemon->has_hangup = daemon->has_terminate = false;
	daemon->told_to_stop_ms = daemon->frozen_until_ms = daemon->wakes_ms = 0;
}

void daemon_note_exit(struct daemon *daemon, int wait_status)
{
	int code = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);

	if (daemon->is_doomed ? code != EXIT_KILLED : code || !daemon->told_to_stop_ms)
		violation(RULE_PROCESS, "%s ended with status %d", daemon->name, code);
	daemon->pid = 0;
	daemon->starts_ms =
		daemon->downtime_ms == NEVER ? NEVER : world->now_ms + daemon->downtime_ms;
	world->upset_ms = MAX(world->upset_ms, world->now_ms + MIN(daemon->downtime_ms, HOUR_MS));
	*daemon->status = '\0';
	if (!misfortune(FAULT_DISK, 1500))
		return;
	if (roll(2))
		daemon_lose_state(daemon);
	else
		daemon_damage_state(daemon);
}

bool daemon_knows(const struct daemon *daemon, const struct host *host)
{
	return (host->buyer == daemon && host->ordered_ms > daemon->forgot_ms) ||
	       host->made_ms + SURELY_LISTED_MS < daemon->informed_ms[pool_index(host->pool)];
}

bool daemon_knows_count(const struct daemon *daemon, const struct pool *pool)
{
	return (pool->orderer == daemon && pool->ordered_ms > daemon->forgot_ms) ||
	       pool->ordered_ms + SURELY_LISTED_MS < daemon->informed_ms[pool_index(pool)];
}
