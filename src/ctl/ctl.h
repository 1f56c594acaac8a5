/*
 * ctl.h - where deciding meets talking. Replies and events only change what is known, and ask for
 * a tick; a tick matches nodes with machines, moves each machine on, plans, and acts.
 *
 * `machine->node` and `node->machine` hold only during a tick: in between, go by name.
 */
#pragma once

#include "base/str.h"
#include "base/units.h"
#include "ctl/config.h"
#include "kube/lease.h"
#include "kube/watch.h"
#include "model/priorities.h"
#include "plan/plan.h"

enum mode {
	MODE_RUN,
	MODE_DRY_RUN, /* watches and plans, and changes nothing */
	MODE_ONCE,    /* lists, makes one plan, and stops the loop */
};

struct cluster {
	struct ctl *ctl;
	const struct cluster_settings *settings;
	struct kube *kube; /* NULL if its objects come from files */
	struct snapshot snapshot;
	struct watch watches[KIND_COUNT];
	struct lease lease;

	bool listed, leads, was_standby;
	char *lease_error;
	int64_t current_since_ms;
	char *trouble;	     /* why it cannot be seen, or NULL */
	uint64_t learned_at; /* the snapshot's node_changes when templates were last made */
	struct map chores;   /* writes to nodes and requests that are under way, by path */
	struct outbox *outbox;
};

/* The daemon's dealings with one machine. */
struct errand {
	struct fleet *fleet;
	void *settings; /* its provider's, in an inventory */
	struct op *op, *look;
	struct drain *drain;

	bool sent;     /* the order or removal that its state calls for */
	bool accepted; /* and `op` only follows it */
	bool unsure;   /* no clear answer came */
	bool forced;
	int tries;
	int64_t changed_ms; /* when a request about it last ended */
	int64_t look_at_ms;
	int64_t joined_ms;
	int missed; /* lists in a row without it */
	int failed_looks;
	bool answered; /* its controller has */
	bool listed;   /* in the list being read */
	bool unseen;   /* its power cannot be asked */
	bool is_remnant;
	bool removed_by_us;
	const char *verdict; /* the plan's, while the status is written */
	bool told;	     /* that a dry run would remove it */
	char *old_boot_id;   /* while its Node may still say Ready from before it was turned off */
};

/* The daemon's dealings with one group. */
struct fleet {
	struct ctl *ctl;
	struct group_settings *settings;
	struct group *group;
	struct provider *provider;
	struct cluster *cluster;

	struct op *op; /* the list, or the change to a pool: one at a time, so they cannot cross */
	struct op *describing;
	VEC(struct op *) following;
	bool answered, described; /* each has been tried once */
	bool listed;
	bool template_is_stale;
	bool retired; /* discovery no longer finds it */
	char *list_error, *describe_error, *warning;
	int failed_lists, failed_describes;
	int64_t look_at_ms, look_started_ms, describe_at_ms, written_ms;

	/* A pool's count. */
	int target;
	bool target_is_trusted;
	bool absent;
	int least_target; /* a list that shows less is stale, until settles_at_ms */
	int64_t settles_at_ms;
	int earlier_least_target, unsure_from; /* while an order's outcome is open */
	bool is_unsure, resend;
	char *unsure_error;
	int resends;
	int64_t hold_until_ms; /* a lost request may still arrive, so nothing else is written */
	int64_t cancel_at_ms;
	uint64_t told,
		last_told; /* hashes of what a dry run would order, in this plan and the last */
};

enum failure_cause {
	FAILURE_PROVIDER,
	FAILURE_API,
	FAILURE_TIMEOUT,
	FAILURE_CAUSE_COUNT,
};

struct counters {
	int64_t scaled_up, scaled_down[REMOVAL_REASON_COUNT], failed_scale_ups[FAILURE_CAUSE_COUNT];
	int64_t evicted, failed_evictions, unregistered_removed, provider_errors, api_errors;
	int64_t scaled_up_ms, scaled_down_ms, planned_ms;
	int64_t plans, plan_time_ms;

	/* From the latest plan. */
	int64_t pods[POD_OUTCOME_COUNT], nodes[NODE_OUTCOME_COUNT], totals[TOTAL_COUNT];
};

struct priority_source {
	struct ctl *ctl;
	struct priorities rules;
	char *text; /* that they were read from */
	char *error;
	uint64_t stamp;
	bool answered;
	struct timer timer;
};

struct ctl {
	enum mode mode;
	struct config *config;
	const struct settings *settings;
	VEC(struct cluster *) clusters;
	VEC(struct fleet *) fleets;
	VEC(struct discovery *) discoveries;
	struct priority_source priorities;

	/* For MODE_ONCE. */
	bool is_offline; /* objects come from files, and no provider lists its machines */
	const struct pod *(*find_explained)(struct ctl *ctl);
	void (*show)(struct ctl *ctl, const struct plan *plan);
	void *user;

	struct timer tick_timer, batch_timer, save_timer;
	int64_t started_ms, batch_began_ms, tick_cost_ms, rests_until_ms;
	int64_t clock_offset_ms; /* Unix time less now_ms(); it moves only when the clock is set */
	bool has_planned, is_stopping;
	bool lost_state;   /* there was a saved one at the start, and it could not be read */
	bool awaits_nodes; /* something is coming or being drained */
	const char *identity;

	struct counters counters;
	int64_t spent, spent_remainder; /* millionths, and what is left over of one */
	int64_t spent_at_ms, spent_since_unix_ms, rate;

	uint64_t state_hash, status_hash, status_map_hash;
	int64_t saved_ms, status_written_ms, status_map_written_ms;
	char *state_error, *status_error, *status_map_error;
	char *reload_error;
};

/* ctl.c */
void ctl_start(struct ctl *ctl, struct config *config, enum mode mode);
/* Takes the new configuration, and keeps what is known. */
void ctl_reload(struct ctl *ctl, struct config *config);
void ctl_free(struct ctl *ctl);
void ctl_tick_in(struct ctl *ctl, int64_t delay_ms);
void ctl_save_in(struct ctl *ctl, int64_t delay_ms);
/* Whether the moment has come; if not, there will be a tick when it does. */
bool ctl_is_time(struct ctl *ctl, int64_t moment_ms);
void ctl_note_change(struct ctl *ctl, enum change change);
/* Sets *problem, which may be NULL for none, and logs it if that is news. */
void ctl_note_problem(char **problem, const char *text, const char *about, const char *name);
struct plan_host ctl_host(const struct ctl *ctl);

/* cluster.c */
struct cluster *cluster_new(struct ctl *ctl, const struct cluster_settings *settings);
void cluster_connect(struct cluster *cluster);
void cluster_free(struct cluster *cluster);
void cluster_refresh(struct cluster *cluster);
bool cluster_has_answered(const struct cluster *cluster);
/* Both look at the present moment, so they can be asked just before a write. */
bool cluster_may_act(const struct cluster *cluster);
const char *cluster_doubt(const struct cluster *cluster); /* why nothing may be removed, or NULL */
int64_t cluster_cache_age_ms(const struct cluster *cluster);

/* events.c */
void event_about_pod(struct cluster *cluster, const struct pod *pod, const char *uid,
		     const char *reason, bool is_warning, const char *message);
void event_about_node(struct cluster *cluster, const char *name, const char *reason,
		      bool is_warning, const char *message);
void events_free(struct cluster *cluster);

/* chores.c: makes each Node's marks, and each request's conditions, what they should be. */
void chores_tend_nodes(struct cluster *cluster);
void chores_set_condition(struct cluster *cluster, const struct request_verdict *verdict);
bool chores_pending_on(const struct cluster *cluster, const char *node_name);
void chores_free(struct cluster *cluster);

/* fleet.c: a group's lists, and its failures. */
struct fleet *fleet_new(struct ctl *ctl, struct group_settings *settings);
void fleet_free(struct fleet *fleet);
struct op *fleet_op(struct fleet *fleet,
		    void (*done)(void *user, struct op *op, const struct err *err), void *user);
void fleet_ask(struct fleet *fleet); /* starts the lists that are due */
void fleet_note_write(struct fleet *fleet);
void fleet_distrust(struct fleet *fleet); /* nothing is sent until it has been listed again */
bool fleet_has_answered(const struct fleet *fleet);
void fleet_back_off(struct fleet *fleet, const struct err *err, int64_t retry_after_ms);
int64_t fleet_poll_ms(const struct fleet *fleet,
		      int64_t changed_ms); /* while a change is awaited */

/* machine.c */
struct machine *machine_new(struct fleet *fleet, enum machine_state state);
void machine_drop(struct machine *machine);
void machine_become(struct machine *machine, enum machine_state state);
void machine_fail(struct machine *machine, const struct err *err);
void machine_keep(struct machine *machine, const char *cause, bool is_failure); /* ends a removal */
void machine_removal_begins(struct machine *machine);
void machine_removal_ended(struct machine *machine, const struct err *err);
/* Its controller refused our password. */
void machine_lock_out(struct machine *machine, const struct err *err);
void machine_note_seen(struct machine *machine, const struct instance *instance);
void machine_note_missing(struct machine *machine);
bool machine_node_is_up(
	const struct machine *machine); /* Ready, and not just from before a sleep */
/* What its Node and the time say. Only in a tick. */
void machine_advance(struct machine *machine);

/* reconcile.c */
void reconcile(struct fleet *fleet, const struct listing *listing);
/* Orders that never left can go to another group at once. */
void fleet_withdraw_unsent(struct fleet *fleet);
void fleet_fail_unfilled(struct fleet *fleet, const struct err *err, int64_t ordered_before_ms);

/* pool.c and single.c: sending the orders and removals that the machines' states call for. */
void pool_send(struct fleet *fleet);
void singles_send(struct fleet *fleet);

/* drain.c */
void drain_begin(struct machine *machine, enum removal_reason reason);
void drain_advance(struct machine *machine); /* only in a tick */
void drain_stop(struct machine *machine);

/* act.c */
void act_on_plan(struct ctl *ctl, const struct plan *plan);
/* The pod's verdict and each group's reason, on one line. */
void describe_verdict(struct buf *out, const struct ctl *ctl, const struct pod_verdict *verdict);

/* discovery.c */
void discovery_start(struct ctl *ctl);
void discovery_stop(struct ctl *ctl);
bool discovery_has_answered(const struct ctl *ctl);
void discovery_list_problems(const struct ctl *ctl, struct arena *arena, struct strings *problems);
struct fleet *discovery_adopt(struct ctl *ctl, struct provider *provider,
			      const struct discovered *found);

/* priority_source.c */
void priorities_start(struct ctl *ctl);
void priorities_stop(struct ctl *ctl);
void priorities_apply(struct ctl *ctl);

/* state.c */
void state_load(struct ctl *ctl);
void state_save(struct ctl *ctl); /* if anything has changed */
void state_write(const struct ctl *ctl, struct json_writer *w);
int state_read(struct ctl *ctl, const struct json *state, struct err *err);

/* status.c. The plan is NULL until there is one. */
const char *status_state(const struct ctl *ctl);
void status_publish(struct ctl *ctl, const struct plan *plan);
void status_list_problems(const struct ctl *ctl, struct arena *arena, struct strings *problems);

/* status_map.c */
void status_map_publish(struct ctl *ctl);
void status_map_stop(struct ctl *ctl);

/* metrics.c */
int metrics_answer(void *ctl, const char *path, struct buf *body);
