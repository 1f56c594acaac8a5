/* One cluster's watches and lease, and how far what they show can be trusted. */
#include <stdlib.h>

#include "ctl/ctl.h"

/* After a break, the events that were missed take a moment to arrive. */
#define CATCH_UP_MS SECOND_MS

static void on_objects_changed(void *user, enum change change)
{
	ctl_note_change(((struct cluster *)user)->ctl, change);
}

static bool holds_lease(const struct cluster *cluster)
{
	return cluster->ctl->mode != MODE_RUN || !cluster->ctl->settings->leader_elect ||
	       lease_held(&cluster->lease);
}

static void on_lease_changed(void *user)
{
	struct cluster *cluster = user;
	bool is_failing = cluster->lease.trouble.kind != ERR_NONE;

	if (cluster->ctl->is_stopping)
		loop_stop();
	else if (holds_lease(cluster) != cluster->leads ||
		 is_failing != (cluster->lease_error != NULL) || !cluster->ctl->has_planned)
		ctl_tick_in(cluster->ctl, 0);
}

struct cluster *cluster_new(struct ctl *ctl, const struct cluster_settings *settings)
{
	struct cluster *cluster = xcalloc(1, sizeof(*cluster));

	cluster->ctl = ctl;
	cluster->settings = settings;
	return cluster;
}

static bool is_optional(enum kind kind)
{
	return kind >= KIND_PROVISIONING_REQUEST;
}

void cluster_connect(struct cluster *cluster)
{
	const struct ctl *ctl = cluster->ctl;
	const struct settings *settings = ctl->settings;

	if (!cluster->kube)
		cluster->kube = kube_new(cluster->settings->kubeconfig, cluster->settings->context);
	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		struct watch *watch = &cluster->watches[kind];

		if (!watch->started)
			*watch = (struct watch){ .kube = cluster->kube,
						 .snapshot = &cluster->snapshot,
						 .kind = kind,
						 .optional = is_optional(kind),
						 .list_only = ctl->mode == MODE_ONCE,
						 .changed = on_objects_changed,
						 .user = cluster };
		watch->period_ms = settings->watch_period_ms;
		if (kind == KIND_CLUSTER_SUMMARY ? cluster->settings->burst_from != NO_CLUSTER :
						   kind != KIND_POD_TEMPLATE)
			watch_start(watch);
	}
	cluster->lease.duration_ms = settings->lease_duration_ms;
	if (ctl->mode != MODE_RUN || !settings->leader_elect || cluster->lease.kube)
		return;
	cluster->lease = (struct lease){ .kube = cluster->kube,
					 .namespace = settings->namespace,
					 .name = settings->lease_name,
					 .identity = ctl->identity,
					 .duration_ms = settings->lease_duration_ms,
					 .changed = on_lease_changed,
					 .user = cluster };
	lease_start(&cluster->lease);
}

void cluster_free(struct cluster *cluster)
{
	if (cluster->kube) {
		for (enum kind kind = 0; kind < KIND_COUNT; kind++)
			watch_stop(&cluster->watches[kind]);
		lease_stop(&cluster->lease);
		chores_free(cluster);
		events_free(cluster);
		kube_free(cluster->kube);
	}
	snapshot_free(&cluster->snapshot);
	free(cluster->trouble);
	free(cluster->lease_error);
	free(cluster);
}

/* Why the snapshot may be behind, or NULL. Optional kinds hold up nothing else. */
static const char *find_trouble(const struct cluster *cluster)
{
	for (enum kind kind = 0; cluster->kube && !is_optional(kind); kind++) {
		const struct watch *watch = &cluster->watches[kind];

		if (watch->trouble.kind)
			return watch->trouble.text;
		if (watch->listed && !watch_is_current(watch))
			return "the API server has gone silent";
	}
	return NULL;
}

bool cluster_has_answered(const struct cluster *cluster)
{
	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		const struct watch *watch = &cluster->watches[kind];

		if (watch->started && !watch->listed && !watch->trouble.kind)
			return false;
	}
	return !cluster->lease.kube || cluster->lease.answered;
}

/* The last leader may have done anything, so nothing is done before a new look. */
static void take_over(struct cluster *cluster)
{
	log_info("cluster %s: took the lease", cluster->settings->name);
	if (!cluster->was_standby)
		return;
	cluster->ctl->started_ms = now_ms();
	VEC_EACH(fleet, &cluster->ctl->fleets) {
		if ((*fleet)->cluster == cluster)
			fleet_distrust(*fleet);
	}
}

static void refresh_lease(struct cluster *cluster)
{
	const struct lease *lease = &cluster->lease;
	bool leads = holds_lease(cluster);

	if (lease->kube && leads && !cluster->leads)
		take_over(cluster);
	if (!leads && cluster->leads)
		log_warning("cluster %s: lost the lease; doing nothing there",
			    cluster->settings->name);
	if (!leads && lease->holder && !cluster->was_standby)
		log_info("cluster %s: standing by; %s holds the lease", cluster->settings->name,
			 lease->holder);
	cluster->was_standby = !leads && (cluster->was_standby || lease->holder || cluster->leads);
	cluster->leads = leads;
	if (!cluster->trouble)
		ctl_note_problem(&cluster->lease_error,
				 lease->trouble.kind ? lease->trouble.text : NULL, "cluster",
				 cluster->settings->name);
}

void cluster_refresh(struct cluster *cluster)
{
	const struct watch *requests = &cluster->watches[KIND_PROVISIONING_REQUEST];
	const char *trouble = find_trouble(cluster);
	bool listed = true;

	if (requests->listed && !requests->absent)
		watch_start(&cluster->watches[KIND_POD_TEMPLATE]);
	for (enum kind kind = 0; cluster->kube && !is_optional(kind); kind++)
		listed &= cluster->watches[kind].listed;
	if (cluster->trouble && !trouble)
		cluster->current_since_ms = now_ms();
	cluster->ctl->counters.api_errors += trouble && !cluster->trouble;
	cluster->listed = listed;
	ctl_note_problem(&cluster->trouble, trouble, "cluster", cluster->settings->name);
	refresh_lease(cluster);
}

bool cluster_may_act(const struct cluster *cluster)
{
	return cluster->ctl->mode == MODE_RUN && !cluster->ctl->is_stopping && cluster->listed &&
	       cluster->leads && holds_lease(cluster);
}

const char *cluster_doubt(const struct cluster *cluster)
{
	const char *trouble = find_trouble(cluster);

	if (trouble || !cluster->listed)
		return str_or(trouble, "it is still being listed");
	if (cluster->trouble || !ctl_is_time(cluster->ctl, cluster->current_since_ms + CATCH_UP_MS))
		return "it has only just come back into view";
	VEC_EACH(bad, &cluster->snapshot.unreadable) {
		/* A pod that was seen before keeps its own node; a drain's last look finds any
		 * other. */
		if (bad->kind == KIND_BUDGET || (bad->kind == KIND_POD && !bad->name))
			return "it has an object that could not be read";
	}
	return NULL;
}

int64_t cluster_cache_age_ms(const struct cluster *cluster)
{
	int64_t oldest_ms = now_ms();

	for (enum kind kind = 0; !is_optional(kind); kind++) {
		const struct watch *watch = &cluster->watches[kind];

		oldest_ms = MIN(oldest_ms,
				watch->listed ? watch->current_ms : cluster->ctl->started_ms);
	}
	return now_ms() - oldest_ms;
}
