/* Civo with two pools, Hetzner, and a Redfish controller for each server of the rack. */
#include <stdlib.h>
#include <string.h>

#include "sim.h"

/* Within settle-time, like a late request. */
#define STALEST_LIST_MS (15 * SECOND_MS)

static int refuse(struct buf *body, int status, const char *code)
{
	buf_printf(body, "{\"code\":\"%s\",\"error\":{\"code\":\"%s\"}}", code, code);
	return status;
}

static struct host *host_by_serial(const char *text)
{
	for (struct host *host = world->hosts; host < world->hosts + MAX_HOSTS; host++) {
		if (host->exists && host->serial == strtol(text, NULL, 10))
			return host;
	}
	return NULL;
}

static void destroy(struct host *host)
{
	check_removal(host);
	host_stop(host);
	host->exists = false;
}

static void write_hosts(struct buf *body, int group)
{
	const char *separator = "";

	for (const struct host *host = world->hosts; host < world->hosts + MAX_HOSTS; host++) {
		struct short_text made;

		if (!host->exists || host->group != group)
			continue;
		made = date_text(EPOCH_MS + host->made_ms);
		if (group == SINGLES)
			buf_printf(
				body,
				"%s{\"id\":%d,\"name\":\"%s\",\"created\":\"%s\","
				"\"labels\":{\"burstd.io/group\":\"singles\",\"burstd.io/cluster\":\"sim\"}}",
				separator, host->serial, host->name, made.text);
		else
			buf_printf(
				body,
				"%s{\"id\":\"%d\",\"hostname\":\"%s\",\"status\":\"ACTIVE\",\"created_at\":\"%s\"}",
				separator, host->serial, host->name, made.text);
		separator = ",";
	}
}

static int fresh_or_stale(struct buf *body, struct old_reply *old)
{
	if (old->at_ms && world->now_ms - old->at_ms < STALEST_LIST_MS && misfortune(300)) {
		note("* a list is stale");
		buf_truncate(body, 0);
		buf_puts(body, old->text);
	} else {
		str_copy(old->text, sizeof(old->text), body->data);
		old->at_ms = world->now_ms;
	}
	return 200;
}

static int list_pools(struct buf *body)
{
	buf_printf(
		body,
		"{\"required_pools\":[{\"id\":\"cheap\",\"size\":\"s\",\"count\":%d},{\"id\":\"dear\",\"size\":\"s\",\"count\":%d}],",
		world->count[CHEAP], world->count[DEAR]);
	buf_puts(body, "\"pools\":[{\"id\":\"cheap\",\"instances\":[");
	write_hosts(body, CHEAP);
	buf_puts(body, "]},{\"id\":\"dear\",\"instances\":[");
	write_hosts(body, DEAR);
	buf_puts(body, "]}]}");
	return fresh_or_stale(body, &world->old_replies[0]);
}

static int set_count(int group, int count, struct buf *body)
{
	bool grows = count > world->count[group];

	if (grows && is_sold_out(group) && world->refuses_openly[group])
		return refuse(body, 400, "out_of_capacity");
	world->count[group] = count;
	/* The cloud's choice of victim is the worst that it could be. */
	while (hosts_in(group) > count) {
		struct host *victim = NULL;

		for (struct host *host = world->hosts; host < world->hosts + MAX_HOSTS; host++) {
			if (host->exists && host->group == group &&
			    (!victim || pods_on(host) > pods_on(victim)))
				victim = host;
		}
		destroy(victim);
	}
	world_fill_pools();
	if (grows)
		check_purchase(group);
	return 200;
}

static int answer_pool(const struct request *request, struct arena *arena, struct buf *body)
{
	int group = str_has(request->target, "/pools/cheap") ? CHEAP : DEAR;
	struct host *host;

	if (str_eq(request->method, "PUT"))
		return set_count(group, (int)json_int(request_json(request, arena), "count", 0),
				 body);
	host = host_by_serial(str_after_last(request->target, '/'));
	if (!host)
		return refuse(body, 404, "database_cluster_pool_instance_not_found");
	if (world->keeps_last_instance && hosts_in(group) == 1 && world->count[group] == 1)
		return refuse(body, 400, "database_cluster_pool_no_sufficient_instances_available");
	world->count[group]--;
	destroy(host);
	return 200;
}

static int answer_servers(const struct request *request, struct arena *arena, struct buf *body)
{
	struct host *host = host_by_serial(str_after_last(request->target, '/'));
	const char *name;

	if (str_eq(request->method, "GET")) {
		buf_puts(body, "{\"servers\":[");
		write_hosts(body, SINGLES);
		buf_puts(body, "]}");
		return str_has(request->target, "?name=") ?
			       200 :
			       fresh_or_stale(body, &world->old_replies[1]);
	}
	if (str_eq(request->method, "DELETE")) {
		if (host)
			destroy(host);
		return host ? 200 : refuse(body, 404, "not_found");
	}
	name = json_string(request_json(request, arena), "name");
	for (host = world->hosts; host < world->hosts + MAX_HOSTS; host++) {
		if (host->exists && str_eq(host->name, name))
			return refuse(body, 409, "uniqueness_error");
	}
	if (is_sold_out(SINGLES))
		return refuse(body, 412, "resource_unavailable");
	host_start(host_make(SINGLES, name));
	check_purchase(SINGLES);
	return 201;
}

static int answer_controller(const struct request *request, struct buf *body)
{
	struct host *host = &world->hosts[request->target[1] - '0'];

	if (str_eq(request->method, "GET")) {
		buf_printf(
			body,
			"{\"Members\":[{\"@odata.id\":\"/redfish/1\"}],\"PowerState\":\"%s\","
			"\"Actions\":{\"#ComputerSystem.Reset\":{\"target\":\"/redfish/reset\"}}}",
			host->on ? "On" : "Off");
		return 200;
	}
	if (str_has(request->body, "\"On\"") == host->on)
		return 409;
	if (host->on) {
		check_removal(host);
		if (!misfortune(100))
			host->stops_ms = world->now_ms + roll(90000) + 1;
	} else {
		host_start(host);
		check_purchase(RACK);
	}
	return 200;
}

int providers_answer(const struct request *request, struct buf *body)
{
	struct arena arena = { 0 };
	int status = 200;

	if (str_has(request->target, "/redfish"))
		status = answer_controller(request, body);
	else if (str_after(request->target, "/servers"))
		status = answer_servers(request, &arena, body);
	else if (str_after(request->target, "/server_types"))
		buf_puts(body, "{\"server_types\":[{\"name\":\"t\",\"cores\":4,\"memory\":8}]}");
	else if (str_after(request->target, "/v2/sizes"))
		buf_puts(body, "[{\"name\":\"s\",\"cpu_cores\":4,\"ram_mb\":8192}]");
	else if (str_has(request->target, "/pools/"))
		status = answer_pool(request, &arena, body);
	else
		status = list_pools(body);
	arena_free(&arena);
	return status;
}
