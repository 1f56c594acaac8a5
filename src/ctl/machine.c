/* The life of one machine: what its provider's word, its Node and the clock each change. */
#include <stdlib.h>

#include "ctl/ctl.h"
#include "model/match.h"
#include "model/template.h"

#define MAX_REMOVAL_TRIES 3
#define PROOF_LASTS_MS (20 * SECOND_MS)
/* A controller locks an account after a few wrong passwords, so one is tried only this often. */
#define AFTER_WRONG_PASSWORD_MS HOUR_MS
/* With no way to ask, a node that stays unready this long is taken to be off. */
#define UNSEEN_OFF_AFTER_MS (2 * MINUTE_MS)

static bool can_sleep(const struct machine *machine)
{
	return machine->group->style == GROUP_INVENTORY || machine->group->keeps_nodes;
}

static struct ctl *ctl_of(const struct machine *machine)
{
	return machine->errand->fleet->ctl;
}

static int64_t settled_ms(const struct machine *machine)
{
	return machine->errand->changed_ms + machine->errand->fleet->provider->settle_ms;
}

struct machine *machine_new(struct fleet *fleet, enum machine_state state)
{
	struct machine *machine = group_add_machine(fleet->group, state, now_ms());

	machine->errand = xcalloc(1, sizeof(*machine->errand));
	machine->errand->fleet = fleet;
	return machine;
}

void machine_drop(struct machine *machine)
{
	struct errand *errand = machine->errand;
	struct node *node = snapshot_node(&errand->fleet->cluster->snapshot, machine->node_name);

	if (node && node->machine == machine)
		node->machine = NULL;
	drain_stop(machine);
	op_cancel(errand->op);
	op_cancel(errand->look);
	free(errand->old_boot_id);
	free(errand);
	group_drop_machine(machine->group, machine);
}

void machine_become(struct machine *machine, enum machine_state state)
{
	struct errand *errand = machine->errand;

	drain_stop(machine);
	if (state != MACHINE_STARTING) {
		op_cancel(errand->op);
		errand->op = NULL;
	}
	errand->sent = errand->unsure = errand->forced = false;
	if (state != MACHINE_DRAINING && state != MACHINE_REMOVING && state != MACHINE_FAILED)
		errand->tries = 0;
	if (state != MACHINE_DRAINING && state != MACHINE_REMOVING)
		machine->unneeded_ms = machine->unready_ms = 0;
	machine->state = state;
	machine->since_ms = now_ms();
	errand->fleet->template_is_stale = true;
	ctl_tick_in(ctl_of(machine), 0);
}

void machine_fail(struct machine *machine, const struct err *err)
{
	struct fleet *fleet = machine->errand->fleet;

	if (!machine_is_coming(machine))
		return;
	if (machine->name || machine->id)
		log_warning("group %s: %s failed: %s", machine->group->name, machine_label(machine),
			    err->text);
	xstrset(&machine->trouble, err->text);
	machine_become(machine, MACHINE_FAILED);
	machine->errand->tries = 0;
	/* The next machine of an inventory may well work; the next of a cloud's is the same again.
	 */
	if (machine->group->style != GROUP_INVENTORY) {
		fleet_back_off(fleet, err, 0);
	} else {
		machine->left_alone_until_ms =
			now_ms() + fleet->ctl->settings->policy.max_backoff_ms;
		machine->errand->look_at_ms =
			machine->unreachable ? machine->errand->look_at_ms : 0;
		fleet->ctl->counters
			.failed_scale_ups[err->kind == ERR_TIMEOUT ? FAILURE_TIMEOUT :
								     FAILURE_PROVIDER]++;
	}
}

void machine_keep(struct machine *machine, const char *cause, bool is_failure)
{
	struct fleet *fleet = machine->errand->fleet;
	int64_t unready_ms = machine->unready_ms;

	log_at(is_failure ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO, "group %s: keeping %s: %s",
	       machine->group->name, machine_label(machine), cause);
	if (is_failure) {
		event_about_node(fleet->cluster, machine->node_name, "ScaleDownFailed", true,
				 cause);
		machine->group->removal_failed_ms = now_ms();
		machine->left_alone_until_ms = now_ms() + fleet->ctl->settings->recheck_ms;
		xstrset(&machine->trouble, cause);
	}
	machine->errand->removed_by_us = false;
	machine_become(machine, machine->usable_ms ? MACHINE_USABLE : MACHINE_FAILED);
	machine->errand->tries = 0;
	machine->unready_ms = machine->usable_ms ? unready_ms : 0;
}

void machine_lock_out(struct machine *machine, const struct err *err)
{
	ctl_note_problem(&machine->unreachable, err->text, "machine", machine->name);
	machine->errand->look_at_ms = now_ms() + AFTER_WRONG_PASSWORD_MS;
}

void machine_removal_begins(struct machine *machine)
{
	machine->errand->sent = machine->errand->removed_by_us = true;
	machine->errand->tries++;
	machine->errand->changed_ms = now_ms();
	if (machine->usable_ms)
		machine->group->removed_ms = now_ms();
}

void machine_removal_ended(struct machine *machine, const struct err *err)
{
	struct errand *errand = machine->errand;
	bool may_pass = err && (err->kind == ERR_UNSURE || err->kind == ERR_RETRY ||
				err->kind == ERR_THROTTLED);

	errand->changed_ms = now_ms();
	errand->unsure = err != NULL;
	if (!err)
		return;
	/* An earlier try may still take effect, so only the first refusal frees the node at once.
	 */
	if (may_pass || errand->tries > 1)
		log_warning("group %s: removing %s: %s", machine->group->name,
			    machine_label(machine), err->text);
	else
		machine_keep(machine, err->text, true);
}

static void count_removal(struct machine *machine, const char *outcome)
{
	struct counters *counters = &ctl_of(machine)->counters;

	log_info("group %s: %s is %s", machine->group->name, machine_label(machine), outcome);
	if (!machine->errand->removed_by_us)
		return;
	if (machine->usable_ms)
		counters->scaled_down[machine->reason]++;
	else
		counters->unregistered_removed++;
	counters->scaled_down_ms = now_ms();
}

static void fall_asleep(struct machine *machine)
{
	const struct node *node =
		snapshot_node(&machine->errand->fleet->cluster->snapshot, machine->node_name);

	if (machine->state == MACHINE_ASLEEP)
		return;
	if (machine->state != MACHINE_UNKNOWN)
		count_removal(machine, "off");
	if (machine->state != MACHINE_FAILED && machine->usable_ms)
		machine->left_alone_until_ms = 0;
	xstrset(&machine->errand->old_boot_id, node_is(node, NODE_READY) ? node->is.boot_id : NULL);
	machine_become(machine, MACHINE_ASLEEP);
	machine->ours = machine->for_burst = machine->defective = machine->errand->removed_by_us =
		false;
	machine->usable_ms = machine->errand->joined_ms = 0;
	xstrset(&machine->futility, NULL);
	xstrset(&machine->set, NULL);
}

static void note_off(struct machine *machine)
{
	struct err err;

	if (!machine_is_coming(machine) || !machine->ours) {
		fall_asleep(machine);
	} else if (machine->errand->changed_ms >= machine->born_ms && !machine->errand->op &&
		   now_ms() >= settled_ms(machine)) {
		err_set(&err, ERR_TIMEOUT, "it did not stay on");
		machine_fail(machine, &err);
	}
}

/* It was to go, and it is still there. A second try starts with a second look at its pods. */
static void note_lingering(struct machine *machine)
{
	struct errand *errand = machine->errand;
	const struct group_settings *settings = errand->fleet->settings;
	bool is_metal = machine->group->style == GROUP_INVENTORY;
	bool shuts_down = is_metal && !errand->forced;

	if (!errand->sent || errand->op ||
	    !ctl_is_time(ctl_of(machine),
			 shuts_down ? errand->changed_ms + settings->shutdown_timeout_ms :
				      settled_ms(machine)))
		return;
	if (!errand->tries) {
		machine_keep(machine, "its removal was not ours, and has come to nothing", false);
	} else if (shuts_down && !errand->unsure && settings->forces_off) {
		log_warning("group %s: %s has not shut down; cutting its power",
			    machine->group->name, machine->name);
		errand->forced = true;
		errand->sent = false;
		ctl_tick_in(ctl_of(machine), 0);
	} else if ((shuts_down && !errand->unsure) || errand->tries >= MAX_REMOVAL_TRIES) {
		machine_keep(machine,
			     is_metal ? "it did not shut down" : "its provider did not delete it",
			     true);
	} else {
		machine_become(machine, machine->usable_ms ? MACHINE_DRAINING : MACHINE_FAILED);
	}
}

static void note_on(struct machine *machine)
{
	bool was_off = machine->state == MACHINE_ASLEEP || machine->state == MACHINE_GONE;
	/* A cloud's list may be from before the machine went. */
	bool is_believed =
		machine->group->style == GROUP_INVENTORY ||
		now_ms() >= machine->since_ms + machine->errand->fleet->provider->settle_ms;

	if (machine->state == MACHINE_REMOVING) {
		note_lingering(machine);
	} else if (machine->state == MACHINE_ORDERED || machine->state == MACHINE_UNKNOWN) {
		machine_become(machine, MACHINE_STARTING);
	} else if (was_off && is_believed) {
		log_info("group %s: %s has been started by someone else", machine->group->name,
			 machine_label(machine));
		machine->born_ms = now_ms();
		machine->usable_ms = machine->left_alone_until_ms = 0;
		machine->ours = machine->errand->removed_by_us = false;
		machine_become(machine, MACHINE_STARTING);
	}
}

static void note_deleting(struct machine *machine, const char *cause)
{
	struct err err;

	if (machine->state == MACHINE_GONE)
		return;
	if (machine->ours) {
		err_set(&err, ERR_STOCK, "%s",
			str_or(cause, "its provider took it back before it joined"));
		machine_fail(machine, &err);
	}
	if (machine->state != MACHINE_REMOVING)
		machine_become(machine, MACHINE_REMOVING);
	machine->errand->sent = true;
}

static void keep_text(char **field, const char *text)
{
	if (text && !str_eq(*field, text))
		xstrset(field, text);
}

void machine_note_seen(struct machine *machine, const struct instance *instance)
{
	struct errand *errand = machine->errand;
	struct err err;

	keep_text(&machine->id, instance->id);
	keep_text(&machine->name, instance->name);
	keep_text(&machine->provider_id, instance->provider_id);
	keep_text(&machine->address, instance->address);
	errand->missed = 0;
	errand->is_remnant = instance->is_remnant;
	errand->unseen = instance->state == INSTANCE_UNSEEN;
	if (instance->state == INSTANCE_DELETING) {
		note_deleting(machine, NULL);
	} else if (instance->state == INSTANCE_OFF && can_sleep(machine)) {
		note_off(machine);
	} else if (!errand->unseen) {
		note_on(machine);
	}
	/* "Failed" tells only of the last operation, and can stand on a working node. */
	if (instance->state == INSTANCE_FAILED && !machine->node_name &&
	    !(instance->is_remnant && errand->op)) {
		err_set(&err, ERR_STOCK, "%s",
			str_or(instance->error, "its provider says that it failed"));
		machine_fail(machine, &err);
	}
}

void machine_note_missing(struct machine *machine)
{
	bool is_expected =
		machine->state == MACHINE_REMOVING && machine->errand->sent && machine->id;

	/* Pages shift while machines come and go, so one list without it is not proof. */
	if (machine->state == MACHINE_GONE ||
	    (!is_expected && (now_ms() < settled_ms(machine) || ++machine->errand->missed < 2)))
		return;
	if (machine->state != MACHINE_REMOVING)
		note_deleting(machine, machine->id ? NULL : "it never appeared at its provider");
	count_removal(machine, "gone");
	machine->errand->missed = 0;
	machine_become(machine, MACHINE_GONE);
}

bool machine_node_is_up(const struct machine *machine)
{
	return node_is(machine->node, NODE_READY) && !machine->errand->old_boot_id;
}

static void infer_power(struct machine *machine)
{
	if (machine_node_is_up(machine)) {
		if (machine->state != MACHINE_ORDERED)
			note_on(machine);
	} else if (machine->state == MACHINE_USABLE) {
		if (machine->unready_ms &&
		    ctl_is_time(ctl_of(machine), machine->unready_ms + UNSEEN_OFF_AFTER_MS))
			fall_asleep(machine);
	} else if (!machine_is_coming(machine) && machine->state != MACHINE_DRAINING) {
		fall_asleep(machine);
	}
}

static bool is_emptied(const struct node *node)
{
	for (const struct pod *pod = node->pods; pod; pod = pod->next) {
		if (!pod_is_fixture(pod))
			return false;
	}
	return node_is(node, NODE_MARKED_REMOVING);
}

static void become_usable(struct machine *machine)
{
	/* A burstd before us drained it, and may have sent the removal: no pod may land there yet.
	 */
	if (!machine->ours && is_emptied(machine->node)) {
		machine->usable_ms = machine->errand->changed_ms = now_ms();
		machine_become(machine, MACHINE_REMOVING);
		machine->errand->sent = true;
		fleet_note_write(machine->errand->fleet);
		return;
	}
	if (machine->ours && !machine->defective) {
		log_info("group %s: %s is usable after %s", machine->group->name,
			 machine_label(machine), duration_text(now_ms() - machine->born_ms).text);
		template_learn_taints(machine, &ctl_of(machine)->settings->policy.taints);
	}
	if (!machine->defective)
		xstrset(&machine->trouble, NULL);
	machine->left_alone_until_ms = 0;
	machine->usable_ms = now_ms();
	machine_become(machine, MACHINE_USABLE);
}

static int64_t deadline_ms(const struct machine *machine)
{
	const struct group_policy *policy = &machine->group->policy;
	int64_t deadline =
		(machine->ours ? machine->born_ms : machine->since_ms) + policy->provision_ms;

	return machine->errand->joined_ms ?
		       MIN(deadline, machine->errand->joined_ms + policy->startup_ms) :
		       deadline;
}

static void await_node(struct machine *machine, const char *awaited)
{
	const struct node *node = machine->node;
	bool has_joined = node && (!can_sleep(machine) || machine_node_is_up(machine));
	int64_t age_ms = has_joined ? wall_ms() - node->is.created_unix_ms : 0;
	struct err err;

	if (has_joined && !machine->errand->joined_ms)
		machine->errand->joined_ms = now_ms();
	/* One that we found, and that joined long ago, is ailing and not starting. */
	if (!machine->ours && !can_sleep(machine) && age_ms > machine->group->policy.provision_ms) {
		become_usable(machine);
		return;
	}
	/* A place in an order whose outcome is still open may yet be ordered again. */
	if (!machine->id && machine->errand->fleet->is_unsure && machine->errand->fleet->listed)
		return;
	if (!ctl_is_time(ctl_of(machine), deadline_ms(machine)) ||
	    !machine->errand->fleet->cluster->leads)
		return;
	err_set(&err, ERR_TIMEOUT, "not usable after %s: %s",
		duration_text(now_ms() - (machine->ours ? machine->born_ms : machine->since_ms))
			.text,
		machine->id || machine->name ? awaited : "its provider never delivered it");
	machine_fail(machine, &err);
	/* Pods may have landed there, so it leaves as any node does. */
	if (has_joined) {
		machine->defective = true;
		become_usable(machine);
	}
}

static void clean_up(struct machine *machine)
{
	struct fleet *fleet = machine->errand->fleet;
	const struct node *lookalike = NULL;
	bool is_metal = machine->group->style == GROUP_INVENTORY;
	struct buf text = { 0 };

	if (machine_is_dead_place(machine) || (machine->id && !machine->group->policy.scale_down) ||
	    !cluster_may_act(fleet->cluster) || cluster_doubt(fleet->cluster) || !fleet->listed)
		return;
	if (is_metal ? !machine->ours || machine->unreachable ||
			       machine->errand->look_at_ms < now_ms() ||
			       machine->group->removal_failed_ms >= machine->born_ms :
		       !ctl_is_time(fleet->ctl, machine->left_alone_until_ms))
		return;
	if (machine->id && !is_metal && !machine->errand->is_remnant)
		lookalike = match_doubt(&fleet->cluster->snapshot, machine,
					fleet->ctl->clock_offset_ms);
	if (!lookalike) {
		struct watch *nodes = &fleet->cluster->watches[KIND_NODE];

		/* It may have joined, unseen by a watch that has died. */
		if (machine->id &&
		    nodes->proven_ms < MAX(machine->since_ms, now_ms() - PROOF_LASTS_MS))
			watch_relist(nodes);
		else
			machine_become(machine, MACHINE_REMOVING);
		return;
	}
	buf_printf(&text, "no node is known to be it, but %s may be, so it is not deleted",
		   lookalike->name);
	ctl_note_problem(&machine->trouble, text.data, "machine", machine_label(machine));
	buf_free(&text);
}

static void follow_node(struct machine *machine, const char *awaited)
{
	if (machine->defective && !awaited) {
		machine->defective = false;
		xstrset(&machine->trouble, NULL);
	}
	if (node_is(machine->node, NODE_READY))
		machine->unready_ms = 0;
	else if (!machine->unready_ms)
		machine->unready_ms = now_ms();
	/* Someone has deleted its Node. If it is alive it will register again. */
	if (!machine->node) {
		machine->ours = machine->defective = false;
		machine->usable_ms = machine->errand->joined_ms = 0;
		machine_become(machine, MACHINE_STARTING);
	}
}

void machine_advance(struct machine *machine)
{
	struct errand *errand = machine->errand;
	const struct node *node = machine->node;
	struct arena arena = { 0 };
	const char *awaited = NULL;

	if (!node_is(node, NODE_READY) || !str_eq(errand->old_boot_id, node->is.boot_id))
		xstrset(&errand->old_boot_id, NULL);
	if (errand->unseen)
		infer_power(machine);
	if (machine->state != MACHINE_USABLE || machine->defective)
		awaited = errand->old_boot_id ?
				  "it has not started again" :
				  node_awaits(node, machine_shape(machine),
					      &ctl_of(machine)->settings->policy.taints, &arena);
	switch (machine->state) {
	case MACHINE_ORDERED:
	case MACHINE_STARTING:
		if (awaited)
			await_node(machine, awaited);
		else
			become_usable(machine);
		break;
	case MACHINE_UNKNOWN:
		if (!awaited)
			become_usable(machine);
		break;
	case MACHINE_FAILED:
		machine->defective =
			awaited && node && (!can_sleep(machine) || machine_node_is_up(machine));
		if (!awaited || machine->defective)
			become_usable(machine);
		else
			clean_up(machine);
		break;
	case MACHINE_USABLE:
		follow_node(machine, awaited);
		break;
	case MACHINE_REMOVING:
		/* It has joined after all, before its removal was sent or sent again. */
		if (!errand->sent && !machine->usable_ms && machine_node_is_up(machine))
			machine_become(machine, MACHINE_STARTING);
		break;
	case MACHINE_GONE:
		if (ctl_is_time(ctl_of(machine),
				machine->since_ms + errand->fleet->provider->settle_ms) &&
		    !node)
			machine_drop(machine);
		break;
	default:
		break;
	}
	arena_free(&arena);
}
