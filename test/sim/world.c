/* What goes on by itself: workloads, the scheduler, machines that boot, and bad luck. */
#include <stdio.h>

#include "sim.h"

int hosts_in(int group)
{
	int count = 0;

	for (int i = 0; i < MAX_HOSTS; i++)
		count += world->hosts[i].exists && world->hosts[i].group == group &&
			 world->hosts[i].on;
	return count;
}

bool is_sold_out(int group)
{
	return world->now_ms < MIN(world->sold_out_until_ms[group], world->calm_ms);
}

struct host *host_make(int group, const char *name)
{
	struct host *host = world->hosts;

	while (host->exists || host->has_node || pods_on(host)) {
		if (++host == world->hosts + MAX_HOSTS)
			violation("Nodes pile up");
	}
	*host = (struct host){
		.exists = true, .group = group, .serial = ++world->serials, .made_ms = world->now_ms
	};
	if (name)
		str_copy(host->name, sizeof(host->name), name);
	else
		snprintf(host->name, sizeof(host->name), "vm%d", host->serial);
	return host;
}

void host_start(struct host *host)
{
	host->on = true;
	host->ordered_ms = world->now_ms;
	host->joins_ms = misfortune(150) ? 0 : world->now_ms + 20000 + roll(200000);
	if (!host->joins_ms)
		note("* %s will never join", host->name);
}

void host_stop(struct host *host)
{
	host->on = false;
	host->joins_ms = host->stops_ms = 0;
	/* The node controller takes its time to notice. */
	host->unready_ms = world->now_ms + 40 * SECOND_MS;
}

void world_fill_pools(void)
{
	for (int group = CHEAP; group <= DEAR; group++) {
		int64_t *since_ms = &world->short_since_ms[group];

		if (!*since_ms)
			*since_ms = world->now_ms;
		while (hosts_in(group) < world->count[group] && !is_sold_out(group)) {
			struct host *host = host_make(group, NULL);

			host_start(host);
			host->ordered_ms = *since_ms;
		}
		if (hosts_in(group) >= world->count[group])
			*since_ms = 0;
	}
}

static void step_host(struct host *host)
{
	if (host->on && pods_on(host))
		host->busy_ms = world->now_ms;
	if (host->stops_ms && world->now_ms >= host->stops_ms) {
		if (pods_on(host))
			violation("%s shut down with a pod on it", host->name);
		host_stop(host);
	}
	if (host->unready_ms && world->now_ms >= host->unready_ms) {
		host->unready_ms = 0;
		host->ready = false;
		if (host->has_node)
			node_changed(host, "MODIFIED");
	}
	/* In the end an operator repairs a server that is on and does nothing. */
	if (host->group == RACK && host->on && !host->ready && !host->joins_ms && !host->stops_ms &&
	    world->now_ms > world->calm_ms)
		host->joins_ms = world->now_ms;
	if (host->joins_ms && world->now_ms >= host->joins_ms) {
		if (!host->has_node)
			host->registered_ms = world->now_ms;
		host->joins_ms = host->unready_ms = 0;
		host->has_node = host->ready = true;
		host->boots++;
		node_changed(host, "MODIFIED");
	}
}

static int free_cores(const struct host *host)
{
	int cores = NODE_CORES;

	for (int i = 0; i < MAX_PODS; i++) {
		if (world->pods[i].exists && world->pods[i].host == host - world->hosts)
			cores -= app_cores[world->pods[i].app];
	}
	return cores;
}

static void schedule(struct sim_pod *pod)
{
	int first = roll(MAX_HOSTS);

	for (int i = 0; i < MAX_HOSTS && pod->host == NOWHERE; i++) {
		struct host *host = &world->hosts[(first + i) % MAX_HOSTS];

		if (!host->has_node || !host->ready || *host->taints || host->cordoned ||
		    free_cores(host) < app_cores[pod->app])
			continue;
		pod->host = (int)(host - world->hosts);
		pod_changed(pod, "MODIFIED");
	}
}

static bool is_on_dead_host(const struct sim_pod *pod)
{
	return pod->host != NOWHERE && !world->hosts[pod->host].on &&
	       !world->hosts[pod->host].ready;
}

static void step_app(int app)
{
	int live = 0;

	for (struct sim_pod *pod = world->pods; pod < world->pods + MAX_PODS; pod++) {
		if (!pod->exists || pod->app != app)
			continue;
		if (pod->gone_ms ? world->now_ms >= pod->gone_ms :
				   is_on_dead_host(pod) || ++live > world->wanted[app]) {
			pod->exists = false;
			pod_changed(pod, "DELETED");
		} else if (pod->host == NOWHERE) {
			schedule(pod);
		}
	}
	for (struct sim_pod *pod = world->pods;
	     live < world->wanted[app] && pod < world->pods + MAX_PODS; pod++) {
		if (pod->exists)
			continue;
		*pod = (struct sim_pod){ true, app, ++world->serials, NOWHERE, world->now_ms, 0 };
		live++;
		schedule(pod);
		pod_changed(pod, "ADDED");
	}
}

static void stir(void)
{
	static const int most[APPS] = { 8, 6, 3 };
	int app = roll(APPS);
	int group = roll(GROUPS);

	if (roll(60) == 0) {
		world->wanted[app] = roll(3) ? roll(most[app] + 1) : 0;
		note("* app %d wants %d pods", app, world->wanted[app]);
	}
	if (misfortune(20)) {
		note("* group %d is sold out", group);
		world->sold_out_until_ms[group] = world->now_ms + roll(30) * MINUTE_MS;
		world->refuses_openly[group] = roll(2);
	}
	if (misfortune(3)) {
		world->clock_error_ms = (roll(9) - 4) * HOUR_MS;
		note("* the clock is now wrong by %d hours",
		     (int)(world->clock_error_ms / HOUR_MS));
	}
}

void world_step(void)
{
	world->next_step_ms = world->now_ms + STEP_MS;
	if (world->now_ms < world->calm_ms)
		stir();
	network_deliver_late();
	world_fill_pools();
	for (int i = 0; i < MAX_HOSTS; i++)
		step_host(&world->hosts[i]);
	for (int app = 0; app < APPS; app++)
		step_app(app);
	check_step();
}
