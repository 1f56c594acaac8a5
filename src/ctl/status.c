/* The status file. docs/formats.md describes it. */
#include "ctl/ctl.h"
#include "sys/file.h"
#include "sys/os.h"

#define STATUS_VERSION 1
#define MAX_LISTED 100
#define SHORTEST_GAP_MS 100
#define HEARTBEAT_MS MINUTE_MS

void status_list_problems(const struct ctl *ctl, struct arena *arena, struct strings *problems)
{
	const char *const general[] = { ctl->reload_error, ctl->state_error,
					ctl->status_map_error };

	for (size_t i = 0; i < COUNT(general); i++) {
		if (general[i])
			*VEC_ADD_IN(arena, problems) = general[i];
	}
	if (ctl->priorities.error)
		*VEC_ADD_IN(arena, problems) =
			arena_printf(arena, "priorities: %s", ctl->priorities.error);
	VEC_EACH(cluster, &ctl->clusters) {
		const char *trouble = str_or((*cluster)->trouble, (*cluster)->lease_error);

		if (!trouble && ctl->has_planned && !(*cluster)->listed)
			trouble = "it is still being listed";
		if (!trouble && (*cluster)->snapshot.unreadable.count)
			trouble = "it has an object that could not be read; the log names it";
		if (trouble)
			*VEC_ADD_IN(arena, problems) = arena_printf(
				arena, "cluster %s: %s", (*cluster)->settings->name, trouble);
	}
	discovery_list_problems(ctl, arena, problems);
	VEC_EACH(each, &ctl->fleets) {
		const struct fleet *fleet = *each;
		const char *trouble = str_or(fleet->list_error, fleet->describe_error);

		if (!trouble && ctl->has_planned)
			trouble = fleet->group->trouble;
		if (trouble)
			*VEC_ADD_IN(arena, problems) =
				arena_printf(arena, "group %s: %s", fleet->group->name, trouble);
		VEC_EACH(machine, &fleet->group->machines) {
			if ((*machine)->unreachable)
				*VEC_ADD_IN(arena, problems) =
					arena_printf(arena, "machine %s: %s", (*machine)->name,
						     (*machine)->unreachable);
		}
	}
}

const char *status_state(const struct ctl *ctl)
{
	struct arena arena = { 0 };
	struct strings problems = { 0 };
	bool stands_by = true;

	status_list_problems(ctl, &arena, &problems);
	arena_free(&arena);
	VEC_EACH(cluster, &ctl->clusters)
		stands_by &= !(*cluster)->leads && (*cluster)->lease.holder;
	if (stands_by)
		return "standby";
	if (problems.count)
		return "degraded";
	return ctl->has_planned ? "running" : "starting";
}

static void write_time(const struct ctl *ctl, struct json_writer *w, const char *key,
		       int64_t moment_ms)
{
	jw_string(w, key, date_text(moment_ms + ctl->clock_offset_ms).text);
}

static void write_cluster(struct json_writer *w, const struct cluster *cluster)
{
	int64_t nodes = 0;

	MAP_EACH(const struct node, node, &cluster->snapshot.nodes)
		nodes += node->exists && !node_is(node, NODE_VIRTUAL);
	jw_object(w, NULL);
	jw_string(w, "name", cluster->settings->name);
	jw_bool(w, "current", cluster->listed && !cluster->trouble);
	jw_bool(w, "leader", cluster->leads);
	jw_optional(w, "lease_holder", cluster->lease.holder);
	jw_optional(w, "burst_from", cluster->settings->burst_from_name);
	jw_int(w, "nodes", nodes);
	jw_int(w, "pods", (int64_t)cluster->snapshot.pods.count);
	jw_object_end(w);
}

static void write_machine(const struct ctl *ctl, struct json_writer *w,
			  const struct machine *machine, const char *note)
{
	jw_object(w, NULL);
	jw_string(w, "name", machine_label(machine));
	jw_optional(w, "id", machine->id);
	jw_string(w, "state", machine_state_names[machine->state]);
	write_time(ctl, w, "since", machine->since_ms);
	jw_optional(w, "note", note);
	jw_object_end(w);
}

/* In a large group, those that something is happening to come first. */
static void write_machines(const struct ctl *ctl, struct json_writer *w, const struct group *group)
{
	int listed = 0;

	jw_array(w, "machines");
	for (int pass = 0; pass < 2; pass++) {
		VEC_EACH(each, &group->machines) {
			const struct machine *machine = *each;
			bool is_at_rest =
				(machine->state == MACHINE_USABLE && !machine->unneeded_ms) ||
				machine->state == MACHINE_ASLEEP;
			const char *note =
				str_or(machine->unreachable,
				       str_or(machine->errand->verdict, machine->trouble));

			if (machine->state != MACHINE_GONE && is_at_rest == (pass == 1) &&
			    listed++ < MAX_LISTED)
				write_machine(ctl, w, machine, note);
		}
	}
	jw_array_end(w);
}

static void write_group(const struct ctl *ctl, struct json_writer *w, const struct fleet *fleet)
{
	const struct group *group = fleet->group;
	struct range bounds = group_bounds(group, os_minute_of_week(wall_ms()));

	jw_object(w, NULL);
	jw_string(w, "name", group->name);
	jw_string(w, "provider", fleet->provider->name);
	jw_string(w, "cluster", fleet->cluster->settings->name);
	if (group->priority != NO_PRIORITY)
		jw_int(w, "priority", group->priority);
	jw_int(w, "min", bounds.least);
	jw_int(w, "max", bounds.most);
	jw_bool(w, "bounds_from_schedule", bounds.least != group->min || bounds.most != group->max);
	jw_int(w, "spare", group->spare);
	jw_bool(w, "move_back", group->policy.move_back);
	jw_int(w, "size", group_size(group));
	jw_object(w, "counts");
	for (enum machine_state state = 0; state < MACHINE_STATE_COUNT; state++) {
		if (state != MACHINE_GONE)
			jw_int(w, machine_state_names[state], group_count(group, state));
	}
	jw_object_end(w);
	jw_bool(w, "healthy",
		!group->trouble && !group_is_unhealthy(group, &ctl->settings->policy));
	jw_string(w, "cost_per_hour", money_text(group_cost_per_hour(group)).text);
	if (now_ms() < group->failed_ms + group->backoff_ms) {
		jw_object(w, "backoff");
		write_time(ctl, w, "until", group->failed_ms + group->backoff_ms);
		jw_string(w, "kind", err_kind_name(group->failure_kind));
		jw_string(w, "error", group->failure);
		jw_object_end(w);
	}
	write_machines(ctl, w, group);
	jw_object_end(w);
}

static void write_waiting(const struct ctl *ctl, struct json_writer *w, const struct plan *plan)
{
	int listed = 0;

	jw_int(w, "waiting_count", (int64_t)plan->pods.count);
	jw_array(w, "waiting");
	for (int outcome = POD_BLOCKED; outcome >= POD_IGNORED; outcome--) {
		VEC_EACH(verdict, &plan->pods) {
			struct buf text = { 0 };

			if ((int)verdict->outcome != outcome || listed++ >= MAX_LISTED)
				continue;
			describe_verdict(&text, ctl, verdict);
			jw_object(w, NULL);
			jw_string(w, "cluster",
				  ctl->clusters.items[verdict->cluster]->settings->name);
			jw_printf(w, "pod", "%s/%s", verdict->pod->namespace, verdict->pod->name);
			jw_string(w, "outcome", pod_outcome_names[outcome]);
			jw_string(w, "reason", text.data);
			jw_object_end(w);
			buf_free(&text);
		}
	}
	jw_array_end(w);
}

static void write_body(const struct ctl *ctl, struct json_writer *w, const struct plan *plan)
{
	struct arena arena = { 0 };
	struct strings problems = { 0 };

	status_list_problems(ctl, &arena, &problems);
	problems.count = MIN(problems.count, MAX_LISTED);
	jw_int(w, "version", STATUS_VERSION);
	jw_string(w, "state", status_state(ctl));
	jw_string(w, "burstd", BURSTD_VERSION);
	jw_bool(w, "dry_run", ctl->mode == MODE_DRY_RUN);
	jw_strings(w, "problems", &problems);
	jw_array(w, "clusters");
	VEC_EACH(cluster, &ctl->clusters)
		write_cluster(w, *cluster);
	jw_array_end(w);
	VEC_EACH(verdict, &plan->nodes)
		verdict->machine->errand->verdict = verdict->text;
	jw_array(w, "groups");
	VEC_EACH(fleet, &ctl->fleets)
		write_group(ctl, w, *fleet);
	jw_array_end(w);
	VEC_EACH(verdict, &plan->nodes)
		verdict->machine->errand->verdict = NULL;
	write_waiting(ctl, w, plan);
	arena_free(&arena);
}

static void write_running_figures(const struct ctl *ctl, struct json_writer *w)
{
	int64_t limit = ctl->settings->policy.limits[TOTAL_COST].most;

	jw_object(w, "cost");
	jw_string(w, "per_hour", money_text(ctl->rate).text);
	if (limit < INT64_MAX)
		jw_string(w, "max_per_hour", money_text(limit).text);
	jw_string(w, "total", money_text(ctl->spent).text);
	jw_string(w, "since", date_text(ctl->spent_since_unix_ms).text);
	jw_object_end(w);
	jw_string(w, "updated", date_text(wall_ms()).text);
	jw_int(w, "pid", os_pid());
}

static void tell_service_manager(const struct ctl *ctl)
{
	struct buf line = { 0 };
	int machines = 0;

	VEC_EACH(fleet, &ctl->fleets)
		machines += group_size((*fleet)->group);
	buf_printf(&line, "STATUS=%s: %d machine%s, %d pod%s blocked, %s an hour",
		   status_state(ctl), machines, str_plural(machines),
		   (int)ctl->counters.pods[POD_BLOCKED],
		   str_plural(ctl->counters.pods[POD_BLOCKED]), money_text(ctl->rate).text);
	os_notify(line.data);
	buf_free(&line);
}

void status_publish(struct ctl *ctl, const struct plan *plan)
{
	const char *path = ctl->settings->status_file;
	struct json_writer w = { .pretty = true };
	struct err err = { 0 };
	uint64_t hash;

	if (!ctl_is_time(ctl,
			 ctl->status_written_ms + MAX(SHORTEST_GAP_MS, 20 * ctl->tick_cost_ms)))
		return;
	jw_object(&w, NULL);
	write_body(ctl, &w, plan ? plan : &(struct plan){ 0 });
	hash = str_hash(w.out.data, w.out.length);
	if (hash != ctl->status_hash || now_ms() - ctl->status_written_ms >= HEARTBEAT_MS / 2) {
		write_running_figures(ctl, &w);
		jw_object_end(&w);
		if (path)
			file_replace(path, w.out.data, w.out.length, 0, &err);
		ctl_note_problem(&ctl->status_error, err.kind ? err.text : NULL, "status", NULL);
		tell_service_manager(ctl);
		ctl->status_hash = hash;
		ctl->status_written_ms = now_ms();
	}
	ctl_tick_in(ctl, HEARTBEAT_MS);
	buf_free(&w.out);
}
