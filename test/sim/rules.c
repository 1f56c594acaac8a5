/* What must hold, judged from the world alone and never from what the daemon believes. */
#include "sim.h"

/* A watch can be silent this long, so the daemon may be acting on pods that have gone. */
#define MEMORY_MS (10 * MINUTE_MS)
#define QUIET_AT_END_MS (20 * MINUTE_MS)

static int billed(int group)
{
	return group == CHEAP || group == DEAR ? MAX(world->count[group], hosts_in(group)) :
						 hosts_in(group);
}

static int cents_per_hour(void)
{
	int cents = 0;

	for (int group = 0; group < GROUPS; group++)
		cents += billed(group) * group_cents[group];
	return cents;
}

static int pending_pods(void)
{
	int count = 0;

	for (int i = 0; i < MAX_PODS; i++)
		count += world->pods[i].exists && world->pods[i].host == NOWHERE;
	return count;
}

void check_step(void)
{
	int wanting = pending_pods();

	for (int group = 0; group < GROUPS; group++) {
		if (billed(group) > group_max[group])
			violation("group %d has %d machines, which is past its max", group,
				  billed(group));
	}
	if (cents_per_hour() > world->max_cents)
		violation("%d cents an hour is past the limit", cents_per_hour());
	/* Pods on a node that is being drained, or that work may move back from, want a place too.
	 */
	for (const struct host *host = world->hosts; host < world->hosts + MAX_HOSTS; host++) {
		if (host->exists &&
		    (*host->taints || !host->on || (world->moves_back && host->group != RACK)))
			wanting += pods_on(host);
	}
	while (wanting > 0)
		world->had_pending_ms[wanting--] = world->now_ms;
}

/*
 * An order is decided a moment before it arrives. So one that is still booting when its time is
 * all but up is rightly replaced, and one that has only just emptied could not be counted on.
 */
static bool is_unused(const struct host *host)
{
	if (!host->on || host->stops_ms)
		return false;
	if (host->joins_ms)
		return world->now_ms + STEP_MS < host->ordered_ms + PROVISION_MS;
	return host->ready && !*host->taints && !pods_on(host) &&
	       world->now_ms > host->busy_ms + 2 * STEP_MS;
}

/* Each machine that is empty or on its way must have a pod that it could be for. */
void check_purchase(int group)
{
	int unused = -world->min_cheap;

	world->purchases++;
	world->last_change_ms = world->now_ms;
	/* A group's minimum is owed, whatever stands idle in the others. */
	if (group == CHEAP && billed(CHEAP) <= world->min_cheap)
		return;
	for (const struct host *host = world->hosts; host < world->hosts + MAX_HOSTS; host++)
		unused += is_unused(host);
	if (unused > 0 && (!world->had_pending_ms[unused] ||
			   world->now_ms - world->had_pending_ms[unused] > MEMORY_MS))
		violation(
			"bought twice: %d machines are unused, and there were never so many pods to place",
			unused);
}

void check_removal(const struct host *host)
{
	world->removals++;
	world->last_change_ms = world->now_ms;
	if (pods_on(host))
		violation("removed %s, which was not drained", host->name);
}

void check_settled(void)
{
	bool could_grow = hosts_in(RACK) < group_max[RACK];

	for (int group = CHEAP; group < GROUPS; group++)
		could_grow |= billed(group) < group_max[group] &&
			      cents_per_hour() + group_cents[group] <= world->max_cents;
	if (pending_pods() && could_grow)
		violation("a pod still waits");
	if (world->last_change_ms && world->now_ms - world->last_change_ms < QUIET_AT_END_MS)
		violation("machines still come and go");
	for (const struct host *host = world->hosts; host < world->hosts + MAX_HOSTS; host++) {
		bool is_minimum = host->group == CHEAP && hosts_in(CHEAP) <= world->min_cheap;

		if (host->on && !pods_on(host) && !(is_minimum && host->ready))
			violation("%s has leaked", host->name);
		if (host->on && (*host->taints || host->cordoned))
			violation("%s was left tainted", host->name);
		/* With the state lost at that moment, nothing says whose a dead Node was. */
		if (host->has_node && !host->exists && !world->lost_disk)
			violation("the Node of %s was left behind", host->name);
	}
}
