#include "operator.h"

#include <string.h>

#include "base/json.h"
#include "base/str.h"
#include "daemons.h"
#include "hosts.h"
#include "journal.h"
#include "layout.h"
#include "workload.h"

/* Drains it, and gives it back by hand. */
static void retire(struct host *host)
{
	note("* the operator retires %s", host->name);
	if (host->node.exists)
		host_delete_node(host);
	if (host->pool->vendor == REDFISH) {
		host_stop(host);
	} else if (host->exists) {
		host->pool->count -= host->pool->vendor == CIVO;
		host_destroy(host);
	}
}

static void correct_name(struct host *host)
{
	note("* the operator gives %s its right name", host->name);
	if (host->node.exists)
		host_delete_node(host);
	host->has_alias = false;
	if (host->works)
		host_join(host);
}

static struct host *find_machine(const char *name)
{
	int64_t id = 0;

	str_to_int(name, &id);
	HOSTS_EACH(host)
	{
		if ((host->exists || host->node.exists) &&
		    (str_eq(host->name, name) || str_eq(host->node.name, name) ||
		     host->serial == id))
			return host;
	}
	return NULL;
}

static bool is_orphan(const struct host *host)
{
	return host->pool != &world->pools[THEIRS] &&
	       !*world->layout.entries[pool_index(host->pool)].group;
}

/* Returns whether the file is at fault. The other kinds must end by themselves. */
static bool settle(const char *kind, struct host *host)
{
	bool is_unmatched = str_among(kind, NAMES("unmatched", "elsewhere"));

	if (str_eq(kind, "orphaned") && !(host && is_orphan(host)))
		return true;
	if (str_eq(kind, "elsewhere") && !(host && pool_is_well_filed(host->pool, &world->layout)))
		return true;
	if (!host)
		return false;
	if (is_unmatched && host->has_alias)
		correct_name(host);
	else if (str_eq(kind, "orphaned") || (is_unmatched && host->on && !host->works) ||
		 (str_eq(kind, "lingering") && host->ignored_button))
		retire(host);
	return false;
}

static bool read_status(const struct daemon *daemon)
{
	struct arena arena = { 0 };
	struct err err;
	const struct json *status =
		json_parse(&arena, daemon->status, strlen(daemon->status), &err);
	bool blames_file = false;

	JSON_EACH(conflict, json_get(status, "conflicts")) {
		const char *kind = json_string(conflict, "kind");
		const char *machine = json_string(conflict, "machine");

		note("* the operator reads from %s: %s, group %s, machine %s", daemon->name,
		     str_or(kind, "?"), str_or(json_string(conflict, "group"), "?"),
		     str_or(machine, "none"));
		blames_file |= settle(kind, str_empty(machine) ? NULL : find_machine(machine));
	}
	arena_free(&arena);
	return blames_file;
}

static bool is_remembered(const struct host *host)
{
	return daemon_knows(&world->daemons[FIRST], host) ||
	       daemon_knows(&world->daemons[SECOND], host);
}

/* What no daemon can report, the operator finds without being told. */
static void tend_the_unknowable(struct host *host)
{
	if (host->exists && is_orphan(host) && !is_remembered(host)) {
		retire(host);
	} else if (host->pool->vendor == REDFISH && host->on && !host->works && !host->joins_ms &&
		   !host->stops_ms && world->now_ms > host->switched_ms + 2 * PROVISION_MS) {
		/* A server that is on and silent may be under repair, so it may be left alone. */
		note("* the operator reboots %s", host->name);
		host->joins_ms = world->now_ms;
	}
}

void operator_visit(void)
{
	bool blames_file = false;

	DAEMONS_EACH(daemon)
	blames_file |= *daemon->status && read_status(daemon);
	if (blames_file && !layouts_are_same(&world->layout, &world->first_layout)) {
		layout_revert();
		layout_announce(false);
	}
	HOSTS_EACH(host)
	tend_the_unknowable(host);
	workload_step();
}
