/* Asking a provider about a group: what its next machine would be, and which it has. */
#include <stdlib.h>

#include "ctl/ctl.h"

#define DESCRIBE_EVERY_MS (10 * MINUTE_MS)
#define FIRST_POLL_MS 200
#define SLOWEST_POLL_MS (5 * SECOND_MS)
/* A fault of the network says less about the next order than the provider's own refusal does. */
#define PASSING_FAULT_DIVISOR 10

struct fleet *fleet_new(struct ctl *ctl, struct group_settings *settings)
{
	struct fleet *fleet = xcalloc(1, sizeof(*fleet));

	fleet->ctl = ctl;
	fleet->settings = settings;
	fleet->group = &settings->subject.group;
	fleet->provider = settings->subject.provider;
	fleet->cluster = ctl->clusters.items[fleet->group->cluster];
	fleet->template_is_stale = true;
	fleet->described = !fleet->provider->type->describe ||
			   fleet->group->style == GROUP_INVENTORY ||
			   (ctl->is_offline && shape_resource(&fleet->group->declared, "cpu") >= 0);
	fleet->describe_at_ms = fleet->described ? INT64_MAX : 0;
	fleet->group->known = fleet->answered = fleet->listed = ctl->is_offline;
	fleet->group->trouble = fleet->listed ? NULL : "its machines have not been listed yet";
	VEC_EACH(listed, &ctl->config->machines) {
		struct machine *machine =
			(*listed)->group == settings ? machine_new(fleet, MACHINE_UNKNOWN) : NULL;

		if (!machine)
			continue;
		machine->name = xstrdup((*listed)->name);
		machine->errand->settings = (*listed)->of_provider;
		shape_overlay(&machine->declared, &(*listed)->declared);
	}
	*VEC_ADD(&ctl->fleets) = fleet;
	return fleet;
}

void fleet_free(struct fleet *fleet)
{
	struct group *group = fleet->group;

	while (group->machines.count)
		machine_drop(group->machines.items[group->machines.count - 1]);
	op_cancel(fleet->op);
	op_cancel(fleet->describing);
	VEC_EACH(op, &fleet->following)
		op_cancel(*op);
	VEC_FREE(&fleet->following);
	free(fleet->list_error);
	free(fleet->warning);
	free(fleet->unsure_error);
	free(fleet->describe_error);
	free(fleet);
}

static int pass_all(void *user UNUSED, struct op *op UNUSED, struct err *err UNUSED)
{
	return 0;
}

struct op *fleet_op(struct fleet *fleet,
		    void (*done)(void *user, struct op *op, const struct err *err), void *user)
{
	struct op *op = op_new(fleet->provider, &fleet->settings->subject);

	op->gate = pass_all;
	op->done = done;
	op->user = user;
	return op;
}

bool fleet_has_answered(const struct fleet *fleet)
{
	return fleet->answered && fleet->described;
}

void fleet_back_off(struct fleet *fleet, const struct err *err, int64_t retry_after_ms)
{
	const struct policy *policy = &fleet->ctl->settings->policy;
	struct group *group = fleet->group;
	bool is_passing =
		err->kind == ERR_RETRY || err->kind == ERR_THROTTLED || err->kind == ERR_UNSURE;
	int64_t first_ms = policy->initial_backoff_ms / (is_passing ? PASSING_FAULT_DIVISOR : 1);
	bool is_recent = now_ms() - group->failed_ms < policy->backoff_reset_ms;
	enum failure_cause cause = is_passing ? FAILURE_API : FAILURE_PROVIDER;

	ctl_tick_in(fleet->ctl, 0);
	/* The machines of one order fail one after another, and that is one failure. */
	if (now_ms() < group->failed_ms + group->backoff_ms)
		return;
	group->backoff_ms =
		MAX(first_ms, is_recent ? MIN(group->backoff_ms * 2, policy->max_backoff_ms) : 0);
	group->backoff_ms = MAX(group->backoff_ms, retry_after_ms);
	group->failed_ms = now_ms();
	/* At once, since `burstd why` reads it there. */
	ctl_save_in(fleet->ctl, 0);
	group->failure_kind = err->kind;
	xstrset(&group->failure, err->text);
	fleet->ctl->counters.failed_scale_ups[err->kind == ERR_TIMEOUT ? FAILURE_TIMEOUT : cause]++;
	log_warning("group %s: backing off for %s: %s", group->name,
		    duration_text(group->backoff_ms).text, err->text);
}

/* Idle lists fall on one beat, so that a provider can answer all its groups with one request. */
static int64_t next_beat_ms(int64_t period_ms)
{
	return (now_ms() / period_ms + 1) * period_ms;
}

int64_t fleet_poll_ms(const struct fleet *fleet, int64_t changed_ms)
{
	int64_t slowest_ms = MAX(fleet->provider->type->slowest_poll_ms, SLOWEST_POLL_MS);
	int64_t poll_ms = MIN(MAX((now_ms() - changed_ms) / 2, FIRST_POLL_MS), slowest_ms);

	return MIN(poll_ms, fleet->provider->refresh_ms);
}

static int64_t retry_ms(const struct fleet *fleet, int failures, const struct op *op)
{
	int64_t delay_ms = MIN(SECOND_MS << MIN(failures, 10), fleet->provider->refresh_ms);

	return MAX(jitter_ms(delay_ms), op->retry_after_ms);
}

static void fleet_look_soon(struct fleet *fleet, int64_t delay_ms)
{
	if (!fleet->failed_lists)
		fleet->look_at_ms = MIN(fleet->look_at_ms, now_ms() + delay_ms);
	ctl_is_time(fleet->ctl, fleet->look_at_ms);
}

void fleet_note_write(struct fleet *fleet)
{
	fleet->written_ms = now_ms();
	fleet_look_soon(fleet, FIRST_POLL_MS);
	ctl_tick_in(fleet->ctl, 0);
}

void fleet_distrust(struct fleet *fleet)
{
	fleet->listed = fleet->answered = fleet->target_is_trusted = false;
	fleet->look_at_ms = 0;
	fleet->group->trouble = "its machines have not been listed yet";
	VEC_EACH(machine, &fleet->group->machines) {
		(*machine)->errand->answered = false;
		if (!(*machine)->unreachable)
			(*machine)->errand->look_at_ms = 0;
	}
}

static bool is_awaited(const struct machine *machine)
{
	return machine_is_coming(machine) || machine->state == MACHINE_REMOVING ||
	       machine->errand->missed;
}

/* The routine answers of one beat share a plan. A machine that has changed asks for its own. */
static void note_answer(struct fleet *fleet, bool is_routine)
{
	if (is_routine)
		ctl_note_change(fleet->ctl, CHANGE_SOME);
	else
		ctl_tick_in(fleet->ctl, 0);
}

static void on_described(void *user, struct op *op, const struct err *err)
{
	struct fleet *fleet = user;
	bool is_routine = fleet->described && !err && !fleet->describe_error;

	fleet->describing = NULL;
	fleet->described = true;
	fleet->describe_at_ms = err ? now_ms() + retry_ms(fleet, fleet->failed_describes++, op) :
				      next_beat_ms(DESCRIBE_EVERY_MS);
	ctl_note_problem(&fleet->describe_error, err ? err->text : NULL, "group",
			 fleet->group->name);
	if (!err) {
		shape_free(&fleet->group->described);
		shape_overlay(&fleet->group->described, &op->shape);
		fleet->template_is_stale = true;
		fleet->failed_describes = 0;
		ctl_note_problem(&fleet->warning, op->warning, "group", fleet->group->name);
	}
	note_answer(fleet, is_routine);
}

static void on_listed(void *user, struct op *op, const struct err *err)
{
	struct fleet *fleet = user;
	struct group *group = fleet->group;
	bool was_listed = fleet->listed;
	bool is_busy = false;

	fleet->op = NULL;
	fleet->answered = true;
	fleet->listed = !err;
	ctl_note_problem(&fleet->list_error, err ? err->text : NULL, "group", group->name);
	group->trouble = fleet->list_error;
	if (err) {
		ctl_tick_in(fleet->ctl, 0);
		fleet->ctl->counters.provider_errors++;
		fleet->look_at_ms = now_ms() + retry_ms(fleet, fleet->failed_lists++, op);
		fleet_withdraw_unsent(fleet);
		return;
	}
	fleet->failed_lists = 0;
	group->known = true;
	reconcile(fleet, &op->listing);
	VEC_EACH(machine, &group->machines)
		is_busy |= is_awaited(*machine);
	is_busy |= group->style == GROUP_POOL && !fleet->target_is_trusted;
	fleet->look_at_ms = is_busy ? now_ms() + fleet_poll_ms(fleet, fleet->written_ms) :
				      next_beat_ms(fleet->provider->refresh_ms);
	note_answer(fleet, was_listed && !is_busy);
	ctl_is_time(fleet->ctl, fleet->look_at_ms);
}

static void on_machine_listed(void *user, struct op *op, const struct err *err)
{
	struct machine *machine = user;
	struct errand *errand = machine->errand;
	struct fleet *fleet = errand->fleet;
	enum machine_state before = machine->state;
	bool is_news = !errand->answered || !err != !machine->unreachable;

	errand->look = NULL;
	errand->answered = true;
	ctl_note_problem(&machine->unreachable, err ? err->text : NULL, "machine", machine->name);
	if (!err && op->listing.instances.count)
		machine_note_seen(machine, &op->listing.instances.items[0]);
	errand->failed_looks = err ? errand->failed_looks + 1 : 0;
	fleet->ctl->counters.provider_errors += err != NULL;
	if (err && err->kind == ERR_AUTH)
		machine_lock_out(machine, err);
	else if (err)
		errand->look_at_ms = now_ms() + retry_ms(fleet, errand->failed_looks, op);
	else if (is_awaited(machine) && !errand->unseen)
		errand->look_at_ms = now_ms() + fleet_poll_ms(fleet, errand->changed_ms);
	else
		errand->look_at_ms = next_beat_ms(fleet->provider->refresh_ms);
	if (is_news || machine->state != before)
		ctl_note_change(fleet->ctl, CHANGE_SOME);
	ctl_is_time(fleet->ctl, errand->look_at_ms);
}

static void ask_controllers(struct fleet *fleet)
{
	bool all_answered = true;

	VEC_EACH(each, &fleet->group->machines) {
		struct errand *errand = (*each)->errand;

		all_answered &= errand->answered || (*each)->unreachable;
		if (errand->look || errand->op || !ctl_is_time(fleet->ctl, errand->look_at_ms))
			continue;
		errand->look = fleet_op(fleet, on_machine_listed, *each);
		errand->look->name = (*each)->name;
		errand->look->is_suspect = errand->failed_looks > 0;
		errand->look->machine = errand->settings;
		op_start(errand->look, fleet->provider->type->list);
	}
	/* Each machine answers for itself, so one that is slow holds up only the first plan. */
	fleet->listed = fleet->group->known = true;
	fleet->group->trouble = NULL;
	if (all_answered && !fleet->answered)
		ctl_tick_in(fleet->ctl, 0);
	fleet->answered = all_answered;
}

void fleet_ask(struct fleet *fleet)
{
	const struct provider_type *type = fleet->provider->type;

	if (fleet->provider->mistake) {
		if (!fleet->described)
			ctl_note_problem(&fleet->describe_error, fleet->provider->mistake, "group",
					 fleet->group->name);
		fleet->described = fleet->answered = true;
		fleet->group->trouble = fleet->listed ? NULL : fleet->provider->mistake;
		ctl_tick_in(fleet->ctl, 0);
		return;
	}
	if (!fleet->describing && fleet->describe_at_ms != INT64_MAX &&
	    ctl_is_time(fleet->ctl, fleet->describe_at_ms)) {
		fleet->describing = fleet_op(fleet, on_described, fleet);
		op_start(fleet->describing, type->describe);
	}
	if (fleet->ctl->is_offline)
		return;
	if (fleet->group->style == GROUP_INVENTORY) {
		ask_controllers(fleet);
	} else if (!fleet->op && ctl_is_time(fleet->ctl, fleet->look_at_ms)) {
		fleet->look_started_ms = now_ms();
		fleet->op = fleet_op(fleet, on_listed, fleet);
		op_start(fleet->op, type->list);
	}
}
