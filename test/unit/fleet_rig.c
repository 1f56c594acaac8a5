#include "fleet_rig.h"

#include <string.h>

#include "fleet/groups.h"
#include "model/match.h"
#include "unit.h"

void rig_open(struct rig *rig, enum group_style style)
{
	struct fleet *fleet = &rig->fleet;

	*rig = (struct rig){ .cluster_settings = { .name = "lab" } };
	rig->group_config.subject.group = (struct group_settings){
		.name = "web",
		.pool = "web",
		.style = style,
		.policy = { .scale_down = true, .provision_ms = 15 * MINUTE_MS },
	};
	fleet->config = &rig->config;
	fleet->settings = &rig->config.settings;
	fleet->ticker.is_stopped = true;
	rig->cluster = cluster_new(fleet, &rig->cluster_settings);
	rig->cluster->is_listed = true;
	rig->cluster->term = ++fleet->serial;
	*VEC_ADD(&fleet->clusters) = rig->cluster;
	rig->group = group_new(fleet, &rig->group_config);
	rig->group->link->is_within_limits = true;
	log_configure(LOG_LEVEL_ERROR, LOG_FORMAT_PLAIN);
}

void rig_close(struct rig *rig)
{
	groups_free(&rig->fleet);
	cluster_free(rig->cluster);
	VEC_FREE(&rig->fleet.clusters);
}

struct machine *rig_machine(struct rig *rig, const char *name, enum machine_state state)
{
	struct machine *machine = machine_new(rig->group, state);

	machine->id = xstrdup(name);
	machine->name = xstrdup(name);
	machine->link->term = rig->cluster->term;
	return machine;
}

void rig_apply(struct rig *rig, enum kind kind, const char *format, ...)
{
	struct arena arena = { 0 };
	const struct json *object;
	const char *text;
	struct err err;
	va_list args;

	va_start(args, format);
	text = arena_vprintf(&arena, format, args);
	va_end(args);
	object = json_parse(&arena, text, strlen(text), &err);
	CHECK(object);
	snapshot_apply(&rig->cluster->snapshot, kind, object);
	arena_free(&arena);
	match_nodes(&(struct match_input){ &rig->cluster->snapshot, &rig->group, 1, now_ms(), 0,
					   "kube-system/burstd" });
}

void rig_node(struct rig *rig, const char *name, bool is_ready, const char *more)
{
	rig_apply(rig, KIND_NODE,
		  "{\"metadata\":{\"name\":\"%s\"},"
		  "\"status\":{\"conditions\":[{\"type\":\"Ready\",\"status\":\"%s\"}]}%s}",
		  name, is_ready ? "True" : "Unknown", more);
}
