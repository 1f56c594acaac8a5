#include "lies.h"

#include "daemons.h"
#include "dice.h"
#include "journal.h"

/* A watch can be silent for a whole period, and the daemon none the wiser. */
#define SURELY_WATCHED_MS (WATCH_MS + LAG_MS)

static const char *const descriptions[LIES] = {
	[LIE_EMPTY] = "is shown empty",		[LIE_SHORT] = "is shown smaller",
	[LIE_SHORT_LIST] = "has a short list",	[LIE_SHORT_COUNT] = "has a short count",
	[LIE_OFF] = "has machines wrongly off", [LIE_STALE] = "is stale",
	[LIE_GHOSTS] = "lists the deleted",
};

void lie_begin(struct pool *pool, enum lie_kind kind, int64_t for_ms)
{
	unsigned victims = kind == LIE_EMPTY ? 0xff : (unsigned)roll(0xff) + 1;

	note("* for %s, pool %s %s", duration_text(for_ms).text, pool->name, descriptions[kind]);
	pool->lie = (struct lie){ .kind = kind,
				  .since_ms = world->now_ms,
				  .until_ms = world->now_ms + for_ms,
				  .previous_until_ms = pool->lie.until_ms,
				  .count = pool->count,
				  .victims = victims };
}

bool lie_is_told(const struct pool *pool)
{
	return world->now_ms < pool->lie.until_ms && !is_calm();
}

void lie_maybe_lag(struct pool *pool)
{
	if (lie_is_told(pool))
		return;
	if (misfortune(FAULT_LAG, 600))
		lie_begin(pool, LIE_STALE, roll_ms(1, LAG_MS));
	else if (misfortune(FAULT_LIES, 300))
		lie_begin(pool, roll(2) ? LIE_GHOSTS : LIE_STALE, roll_spell_ms(15 * MINUTE_MS));
}

static bool is_young(const struct lie *lie)
{
	return world->now_ms < lie->since_ms + LAG_MS;
}

/* Two short lies with no truth heard between them are one long one. */
static bool is_brief(const struct pool *pool, const struct daemon *hearer)
{
	return is_young(&pool->lie) &&
	       hearer->informed_ms[pool_index(pool)] > pool->lie.previous_until_ms;
}

static bool lowers_count(const struct lie *lie)
{
	return lie->kind == LIE_EMPTY || lie->kind == LIE_SHORT || lie->kind == LIE_SHORT_COUNT;
}

static bool is_victim(const struct host *host)
{
	return host->pool->lie.victims & 1U << host->serial % 8;
}

static bool has_witness(const struct host *host)
{
	return host->works && !host->has_alias &&
	       world->now_ms > host->node.transition_ms + SURELY_WATCHED_MS;
}

/*
 * Nothing speaks for a machine that the hearer has never known, or has forgotten. And past
 * settle-time, only a kubelet that it can hear does: otherwise it is right to believe the lie.
 */
static bool is_denied(const struct host *host, const struct daemon *hearer)
{
	const struct pool *pool = host->pool;

	if (!is_victim(host) || !daemon_knows(hearer, host))
		return false;
	/* To be told that a machine is being deleted is more than not to be told of it. */
	if (is_brief(pool, hearer) && pool->lie.kind != LIE_OFF)
		return true;
	/* A lower count would read as the loss of an unfilled place, which has no kubelet. */
	if (pool->count > pool_running(pool) && lowers_count(&pool->lie))
		return false;
	return has_witness(host) && pool_is_well_filed(pool, &hearer->layout);
}

/* A restore has just wiped the Lease, which may have been the only record of the order. */
static bool may_lag(const struct pool *pool)
{
	int64_t restored_ms = world->clusters[pool->cluster].restored_ms;

	return is_young(&pool->lie) && (!restored_ms || restored_ms < pool->lie.since_ms);
}

static bool is_ghost(const struct host *host)
{
	const struct lie *lie = &host->pool->lie;

	return !host->exists && lie_is_told(host->pool) && host->gone_ms >= lie->since_ms &&
	       (lie->kind == LIE_GHOSTS ||
		(lie->kind == LIE_STALE && host->made_ms < lie->since_ms));
}

static void show(struct view *view, const struct host *host, bool as_deleting)
{
	view->hosts[view->length++] = (struct shown){ host, as_deleting };
}

static void view_stale(const struct pool *pool, struct view *view)
{
	HOSTS_EACH(host) {
		bool is_too_new = may_lag(pool) && host->made_ms >= pool->lie.since_ms;

		if (host->pool != pool || (host->exists ? is_too_new : !is_ghost(host)))
			continue;
		show(view, host, false);
		view->count += host->was_deleted;
	}
	if (may_lag(pool))
		view->count = pool->lie.count;
}

static void view_denied(const struct pool *pool, const struct daemon *hearer, struct view *view)
{
	enum lie_kind kind = pool->lie.kind;

	if (kind == LIE_EMPTY && is_brief(pool, hearer) && daemon_knows_count(hearer, pool))
		view->count = pool_running(pool);
	HOSTS_EACH(host) {
		bool denied;

		if (host->pool != pool || !host->exists)
			continue;
		denied = is_denied(host, hearer);
		if (!denied || kind == LIE_SHORT_COUNT || kind == LIE_OFF)
			show(view, host, denied && kind == LIE_OFF);
		view->count -= denied && lowers_count(&pool->lie);
	}
}

void lie_view(const struct pool *pool, const struct daemon *hearer, struct view *view)
{
	view->count = pool->count;
	view->length = 0;
	if (!lie_is_told(pool) || pool->lie.kind == LIE_GHOSTS) {
		HOSTS_EACH(host) {
			if (host->pool == pool && (host->exists || is_ghost(host)))
				show(view, host, false);
		}
	} else if (pool->lie.kind == LIE_STALE) {
		view_stale(pool, view);
	} else {
		view_denied(pool, hearer, view);
	}
}

/* The file names a server's Node, so no memory is needed to hear its kubelet. */
bool lie_says_on(const struct host *server)
{
	const struct lie *lie = &server->pool->lie;

	if (!lie_is_told(server->pool))
		return server->on;
	if (lie->kind != LIE_STALE && lie->kind != LIE_GHOSTS)
		return server->on && !(is_victim(server) && has_witness(server));
	if (server->switched_ms < lie->since_ms)
		return server->on;
	/* A shutdown can stay hidden for any time, but a boot has no kubelet to speak for it. */
	return !server->on || !is_young(lie);
}

/* Not under a stale count as well: then nothing could tell a lost DELETE from one that worked. */
bool lie_deletes_again(const struct host *host)
{
	return is_ghost(host) && host->was_deleted && host->pool->lie.kind == LIE_GHOSTS;
}
