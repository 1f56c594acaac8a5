#include "ctl/ctl.h"

#include <stdlib.h>

#include "model/match.h"
#include "model/template.h"
#include "sys/os.h"

/* How long the first plan waits for a slow group or cluster, which might have been the choice. */
#define FIRST_PLAN_PATIENCE_MS (5 * SECOND_MS)
/* With the state lost, only the providers can say what is already on its way. */
#define LOST_STATE_PATIENCE_MS MINUTE_MS
/* In fit's units, of which some 50 million pass in a second. */
#define WORK_BUDGET 30000000
#define SAVE_DELAY_MS (2 * SECOND_MS)
#define CALM_TICK_MS SECOND_MS
#define BUSY_TICK_MS 50
/* After a long tick, the watches and the providers have the loop to themselves for a while. */
#define LONG_TICK_MS 100
#define LONGEST_REST_MS (2 * SECOND_MS)
#define LONGEST_BATCH_WINDOWS 10

static void tick(void *user);

void ctl_tick_in(struct ctl *ctl, int64_t delay_ms)
{
	if (!ctl->is_stopping)
		timer_hasten(&ctl->tick_timer, MAX(delay_ms, ctl->rests_until_ms - now_ms()), tick,
			     ctl);
}

bool ctl_is_time(struct ctl *ctl, int64_t moment_ms)
{
	int64_t left_ms = moment_ms - now_ms();

	if (left_ms > 0)
		ctl_tick_in(ctl, left_ms);
	return left_ms <= 0;
}

static bool awaits_nodes(const struct ctl *ctl)
{
	return ctl->awaits_nodes || !ctl->has_planned;
}

static void end_batch(void *ctl)
{
	ctl_tick_in(ctl, 0);
}

/* However busy the cluster, ticks that are not urgent take a small share of the time. */
void ctl_note_change(struct ctl *ctl, enum change change)
{
	int64_t window_ms = ctl->settings->batch_window_ms;

	if (change != CHANGE_URGENT) {
		ctl_tick_in(ctl, MAX(awaits_nodes(ctl) ? BUSY_TICK_MS : CALM_TICK_MS,
				     20 * ctl->tick_cost_ms));
		return;
	}
	if (!timer_running(&ctl->batch_timer))
		ctl->batch_began_ms = now_ms();
	timer_start(
		&ctl->batch_timer,
		MIN(window_ms, ctl->batch_began_ms + LONGEST_BATCH_WINDOWS * window_ms - now_ms()),
		end_batch, ctl);
}

void ctl_note_problem(char **problem, const char *text, const char *about, const char *name)
{
	if (text && !str_eq(*problem, text))
		log_warning("%s%s%s: %s", about, name ? " " : "", str_or(name, ""), text);
	else if (!text && *problem)
		log_info("%s%s%s: working again", about, name ? " " : "", str_or(name, ""));
	xstrset(problem, text);
}

struct plan_host ctl_host(const struct ctl *ctl)
{
	return (struct plan_host){ ctl->settings->node_name, os_hostname(), os_boot_id() };
}

static void follow_clock(struct ctl *ctl)
{
	int64_t offset_ms = wall_ms() - now_ms();

	if (llabs(offset_ms - ctl->clock_offset_ms) > SECOND_MS)
		ctl->clock_offset_ms = offset_ms;
}

static void count_cost(struct ctl *ctl)
{
	int64_t elapsed_ms = now_ms() - ctl->spent_at_ms;

	/* In two parts, so that the product cannot overflow, and nothing is lost to rounding. */
	ctl->spent_remainder += ctl->rate % HOUR_MS * elapsed_ms;
	ctl->spent += ctl->rate / HOUR_MS * elapsed_ms + ctl->spent_remainder / HOUR_MS;
	ctl->spent_remainder %= HOUR_MS;
	ctl->spent_at_ms += elapsed_ms;
	ctl->rate = 0;
	VEC_EACH(fleet, &ctl->fleets)
		ctl->rate += group_cost_per_hour((*fleet)->group);
}

static bool is_ready_to_plan(struct ctl *ctl)
{
	bool all_answered = ctl->priorities.answered && discovery_has_answered(ctl);
	bool any_listed = false;
	int64_t patience_ms = ctl->lost_state && !ctl->has_planned ? LOST_STATE_PATIENCE_MS :
								     FIRST_PLAN_PATIENCE_MS;

	VEC_EACH(cluster, &ctl->clusters) {
		all_answered &= cluster_has_answered(*cluster);
		any_listed |= (*cluster)->listed;
	}
	VEC_EACH(fleet, &ctl->fleets)
		all_answered &= fleet_has_answered(*fleet);
	if (ctl->mode == MODE_ONCE)
		return all_answered;
	return any_listed && (all_answered || ctl_is_time(ctl, ctl->started_ms + patience_ms));
}

static void advance_cluster(struct ctl *ctl, struct cluster *cluster)
{
	bool nodes_changed = cluster->learned_at != cluster->snapshot.node_changes;
	VEC(struct group *) groups = { 0 };

	VEC_EACH(fleet, &ctl->fleets) {
		if ((*fleet)->cluster == cluster)
			*VEC_ADD(&groups) = (*fleet)->group;
	}
	match_nodes(&cluster->snapshot, groups.items, groups.count, now_ms(), ctl->clock_offset_ms);
	VEC_FREE(&groups);
	VEC_EACH(each, &ctl->fleets) {
		struct fleet *fleet = *each;
		struct group *group = fleet->group;

		if (fleet->cluster != cluster)
			continue;
		/* Before, since "usable" is judged by it; and after, to learn from a new node at
		 * once. */
		if (fleet->template_is_stale)
			template_refresh(group, &cluster->snapshot, &ctl->settings->policy.taints);
		fleet->template_is_stale = false;
		for (size_t i = group->machines.count;
		     i-- > 0 && cluster->listed && !cluster->trouble;)
			machine_advance(group->machines.items[i]);
		if (nodes_changed || fleet->template_is_stale)
			template_refresh(group, &cluster->snapshot, &ctl->settings->policy.taints);
		fleet->template_is_stale = false;
	}
	cluster->learned_at = cluster->snapshot.node_changes;
}

static struct plan_cluster describe_cluster(const struct cluster *cluster)
{
	const struct cluster_settings *settings = cluster->settings;
	struct plan_cluster described = {
		.name = settings->name,
		.snapshot = &cluster->snapshot,
		.trouble = cluster->trouble,
		.doubt = cluster_doubt(cluster),
		.pods_heard_ms = cluster->watches[KIND_POD].heard_ms,
		.burst_from = settings->burst_from,
		.virtual_node = settings->virtual_node,
		.burst_delay_ms = settings->burst_delay_ms,
		.burst_hold_ms = settings->burst_hold_ms,
		.burst_timeout_ms = settings->burst_timeout_ms,
	};

	if (!described.trouble && !cluster->listed)
		described.trouble = "it is still being listed";
	if (!described.trouble && !cluster->leads)
		described.trouble = "this burstd does not hold its lease";
	return described;
}

static void make_plan(struct ctl *ctl, struct plan *plan)
{
	struct arena arena = { 0 };
	struct plan_cluster *clusters =
		ARENA_ARRAY(&arena, struct plan_cluster, ctl->clusters.count);
	struct group **groups = ARENA_ARRAY(&arena, struct group *, ctl->fleets.count);
	struct plan_input input = {
		.policy = &ctl->settings->policy,
		.clusters = clusters,
		.cluster_count = ctl->clusters.count,
		.groups = groups,
		.group_count = ctl->fleets.count,
		.host = ctl_host(ctl),
		.now_ms = now_ms(),
		.clock_offset_ms = ctl->clock_offset_ms,
		.minute_of_week = os_minute_of_week(now_ms() + ctl->clock_offset_ms),
		.work_budget = ctl->mode == MODE_RUN ? WORK_BUDGET : UINT64_MAX,
		.explained = ctl->find_explained ? ctl->find_explained(ctl) : NULL,
	};

	os_random(&input.seed, sizeof(input.seed));
	for (size_t i = 0; i < ctl->clusters.count; i++)
		clusters[i] = describe_cluster(ctl->clusters.items[i]);
	for (size_t i = 0; i < ctl->fleets.count; i++)
		groups[i] = ctl->fleets.items[i]->group;
	plan_make(plan, &input);
	arena_free(&arena);
	ctl->counters.plans++;
	ctl->counters.plan_time_ms += now_ms() - input.now_ms;
	ctl->counters.planned_ms = now_ms();
	ctl->has_planned = true;
}

static void carry_out(struct ctl *ctl)
{
	ctl->awaits_nodes = false;
	VEC_EACH(each, &ctl->fleets) {
		struct fleet *fleet = *each;

		VEC_EACH(machine, &fleet->group->machines) {
			if ((*machine)->state == MACHINE_DRAINING)
				drain_advance(*machine);
			ctl->awaits_nodes |= machine_is_coming(*machine) ||
					     (*machine)->state == MACHINE_DRAINING;
		}
		if (!cluster_may_act(fleet->cluster) || !fleet->listed)
			continue;
		if (fleet->group->style == GROUP_POOL)
			pool_send(fleet);
		else
			singles_send(fleet);
	}
	VEC_EACH(cluster, &ctl->clusters)
		chores_tend_nodes(*cluster);
}

static void save(void *ctl)
{
	state_save(ctl);
}

void ctl_save_in(struct ctl *ctl, int64_t delay_ms)
{
	timer_hasten(&ctl->save_timer, delay_ms, save, ctl);
}

static void plan_and_act(struct ctl *ctl)
{
	struct plan plan;

	priorities_apply(ctl);
	VEC_EACH(cluster, &ctl->clusters)
		advance_cluster(ctl, *cluster);
	make_plan(ctl, &plan);
	if (ctl->mode == MODE_ONCE) {
		ctl->show(ctl, &plan);
		ctl->is_stopping = true;
		loop_stop();
	} else {
		act_on_plan(ctl, &plan);
		carry_out(ctl);
		count_cost(ctl);
		status_publish(ctl, &plan);
		status_map_publish(ctl);
		ctl_save_in(ctl, SAVE_DELAY_MS);
		if (plan.again_at_ms)
			ctl_tick_in(ctl, MAX(plan.again_at_ms - now_ms(), 0));
	}
	plan_free(&plan);
}

static void tick(void *user)
{
	struct ctl *ctl = user;
	int64_t started_ms = now_ms();

	if (ctl->is_stopping)
		return;
	/* Pods that arrive together are packed together, whatever else asks for a tick meanwhile.
	 */
	if (timer_running(&ctl->batch_timer))
		return;
	follow_clock(ctl);
	VEC_EACH(cluster, &ctl->clusters)
		cluster_refresh(*cluster);
	if (is_ready_to_plan(ctl))
		plan_and_act(ctl);
	else if (ctl->mode != MODE_ONCE)
		status_publish(ctl, NULL);
	VEC_EACH(fleet, &ctl->fleets)
		fleet_ask(*fleet);
	ctl->tick_cost_ms = now_ms() - started_ms;
	if (ctl->tick_cost_ms > LONG_TICK_MS) {
		ctl->rests_until_ms = now_ms() + MIN(2 * ctl->tick_cost_ms, LONGEST_REST_MS);
		if (timer_running(&ctl->tick_timer) && ctl->tick_timer.due_ms < ctl->rests_until_ms)
			timer_start(&ctl->tick_timer, ctl->rests_until_ms - now_ms(), tick, ctl);
	}
}

static void open_groups(struct ctl *ctl, struct config *config)
{
	ctl->config = config;
	ctl->settings = &config->settings;
	ctl->started_ms = now_ms();
	VEC_EACH(settings, &config->groups)
		fleet_new(ctl, *settings);
	ctl_tick_in(ctl, 0);
}

static void close_groups(struct ctl *ctl)
{
	status_map_stop(ctl);
	priorities_stop(ctl);
	discovery_stop(ctl);
	VEC_EACH(fleet, &ctl->fleets)
		fleet_free(*fleet);
	VEC_FREE(&ctl->fleets);
}

void ctl_start(struct ctl *ctl, struct config *config, enum mode mode)
{
	ctl->mode = mode;
	ctl->settings = &config->settings;
	ctl->spent_at_ms = now_ms();
	ctl->spent_since_unix_ms = wall_ms();
	follow_clock(ctl);
	VEC_EACH(settings, &config->clusters)
		*VEC_ADD(&ctl->clusters) = cluster_new(ctl, settings);
	open_groups(ctl, config);
	if (!ctl->is_offline) {
		state_load(ctl);
		VEC_EACH(cluster, &ctl->clusters)
			cluster_connect(*cluster);
	}
	discovery_start(ctl);
	priorities_start(ctl);
}

static bool can_keep(const struct cluster *cluster, const struct cluster_settings *wanted,
		     const struct settings *before, const struct settings *after)
{
	const struct cluster_settings *present = cluster->settings;

	return str_eq(present->name, wanted->name) &&
	       str_eq(present->kubeconfig, wanted->kubeconfig) &&
	       str_eq(present->context, wanted->context) &&
	       before->leader_elect == after->leader_elect &&
	       str_eq(before->namespace, after->namespace) &&
	       str_eq(before->lease_name, after->lease_name);
}

static struct cluster *keep_or_open(struct ctl *ctl, const struct cluster_settings *wanted,
				    const struct settings *after)
{
	for (size_t i = 0; i < ctl->clusters.count; i++) {
		struct cluster *cluster = ctl->clusters.items[i];

		if (can_keep(cluster, wanted, ctl->settings, after)) {
			VEC_REMOVE(&ctl->clusters, i);
			cluster->settings = wanted;
			return cluster;
		}
	}
	return cluster_new(ctl, wanted);
}

/* A reload is a restart that keeps its caches: what is known crosses over as saved state would. */
void ctl_reload(struct ctl *ctl, struct config *config)
{
	struct config *old = ctl->config;
	struct json_writer w = { 0 };
	struct arena arena = { 0 };
	VEC(struct cluster *) clusters = { 0 };
	struct err err;

	state_write(ctl, &w);
	close_groups(ctl);
	VEC_EACH(settings, &config->clusters) {
		struct cluster *cluster = keep_or_open(ctl, settings, &config->settings);

		*VEC_ADD_IN(&arena, &clusters) = cluster;
	}
	VEC_EACH(cluster, &ctl->clusters)
		cluster_free(*cluster);
	ctl->clusters.count = 0;
	VEC_EACH(cluster, &clusters)
		*VEC_ADD(&ctl->clusters) = *cluster;
	open_groups(ctl, config);
	config_free(old);
	state_read(ctl, json_parse(&arena, w.out.data, w.out.length, &err), &err);
	VEC_EACH(cluster, &ctl->clusters)
		cluster_connect(*cluster);
	discovery_start(ctl);
	priorities_start(ctl);
	ctl->state_hash = ctl->status_hash = 0;
	buf_free(&w.out);
	arena_free(&arena);
}

void ctl_free(struct ctl *ctl)
{
	close_groups(ctl);
	VEC_EACH(cluster, &ctl->clusters)
		cluster_free(*cluster);
	VEC_FREE(&ctl->clusters);
	priorities_free(&ctl->priorities.rules);
	config_free(ctl->config);
	timer_stop(&ctl->tick_timer);
	timer_stop(&ctl->batch_timer);
	timer_stop(&ctl->save_timer);
	free(ctl->priorities.error);
	free(ctl->priorities.text);
	free(ctl->state_error);
	free(ctl->status_error);
	free(ctl->status_map_error);
	free(ctl->reload_error);
	*ctl = (struct ctl){ 0 };
}
