#include "script.h"

#include "daemons.h"
#include "hosts.h"
#include "journal.h"
#include "layout.h"
#include "rules.h"
#include "run.h"
#include "workload.h"

#define LONGEST_TRAP_MS (30 * MINUTE_MS)

struct pool *given_pool(int index, int max, int working)
{
	struct pool *pool = &world->pools[index];

	pool->max = max;
	if (pool->vendor == REDFISH)
		hosts_make_rack(max);
	layout_add(pool);
	for (int i = 0; i < working; i++) {
		struct host *host =
			pool->vendor == REDFISH ? &world->hosts[i] : host_make(pool, NULL);

		pool->count += pool->vendor == CIVO;
		host_start(host, NULL);
		host_join(host);
	}
	return pool;
}

void given_daemons(int count)
{
	for (int i = 0; i < count; i++) {
		daemon_install(&world->daemons[i]);
		run_for(SECOND_MS);
	}
	run_for(WATCH_MS + REFRESH_MS);
}

struct host *first_host(const struct pool *pool)
{
	HOSTS_EACH(host) {
		if (host->pool == pool && host->exists)
			return host;
	}
	violation(RULE_SCRIPT, "pool %s has no machine", pool->name);
	return world->hosts;
}

void want(int app, int count)
{
	workload_want(&world->apps[app], count);
	workload_step();
	rules_note_demand();
}

int running(int app)
{
	int count = 0;

	PODS_EACH(pod)
		count += pod->app == &world->apps[app] && pod->host && pod->host->works;
	return count;
}

void await_request(const char *method, const char *part, enum mishap mishap)
{
	world->trap = (struct trap){ method, part, mishap, false };
	run_for(LONGEST_TRAP_MS);
	if (!world->trap.has_sprung)
		violation(RULE_SCRIPT, "no daemon sent %s %s", method, part);
	world->trap = (struct trap){ 0 };
}

void script_expect(bool holds, const char *text)
{
	if (!holds)
		violation(RULE_SCRIPT, "expected %s", text);
}

bool script_waits(int64_t give_up_ms)
{
	if (world->broken_rule || world->now_ms >= give_up_ms)
		return false;
	run_for(SECOND_MS / 2);
	return true;
}
