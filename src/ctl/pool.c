/*
 * Changes to a pool, one at a time. An order is an absolute count, so sending it again is
 * harmless; but one that got no reply may still arrive, so no other is sent until it cannot.
 */
#include "ctl/ctl.h"

#define CANCEL_AGAIN_MS MINUTE_MS

static bool awaits_sending(const struct machine *machine, enum machine_state state)
{
	return machine->state == state && !machine->errand->sent;
}

static void expect_target(struct fleet *fleet, int target)
{
	fleet->target = fleet->least_target = target;
	fleet->settles_at_ms = now_ms() + fleet->provider->settle_ms;
}

static void end_write(struct fleet *fleet, const struct err *err)
{
	fleet->op = NULL;
	if (err) {
		fleet->target_is_trusted = false;
		fleet->ctl->counters.provider_errors += err->kind != ERR_STALE;
	}
	if (err && err->kind == ERR_UNSURE)
		fleet->hold_until_ms = now_ms() + fleet->provider->settle_ms;
	fleet_note_write(fleet);
}

/* A change that was taken on has ended, long after the core went on. */
static void on_late_result(void *user, struct op *op, const struct err *err)
{
	struct fleet *fleet = user;
	size_t i = 0;

	while (fleet->following.items[i] != op)
		i++;
	VEC_REMOVE(&fleet->following, i);
	if (err && err->kind != ERR_UNSURE && op->to > op->from) {
		fleet_back_off(fleet, err, 0);
		fleet_fail_unfilled(fleet, err, now_ms());
	} else if (err) {
		log_warning("group %s: %s", fleet->group->name, err->text);
	}
	fleet_note_write(fleet);
}

static void on_accepted(void *user, struct op *op)
{
	struct fleet *fleet = user;

	op->done(fleet, op, NULL);
	op->done = on_late_result;
	*VEC_ADD(&fleet->following) = op;
}

static struct op *begin_write(struct fleet *fleet,
			      void (*done)(void *user, struct op *op, const struct err *err))
{
	fleet->op = fleet_op(fleet, done, fleet);
	fleet->op->accepted = on_accepted;
	return fleet->op;
}

static void end_order(struct fleet *fleet, const struct err *err)
{
	VEC_EACH(each, &fleet->group->machines) {
		struct machine *machine = *each;

		if (machine->state != MACHINE_ORDERED || !machine->errand->unsure)
			continue;
		machine->errand->unsure = false;
		machine->errand->sent = !err;
	}
	fleet->is_unsure = false;
}

static void on_ordered(void *user, struct op *op, const struct err *err)
{
	struct fleet *fleet = user;

	end_write(fleet, err);
	/* If it was sent before, this refusal does not speak for that request. */
	if (err && (err->kind == ERR_UNSURE ||
		    (fleet->resends && err->kind != ERR_QUOTA && err->kind != ERR_STOCK))) {
		log_warning("group %s: %s; looking into it", fleet->group->name, err->text);
		xstrset(&fleet->unsure_error, err->text);
		fleet->settles_at_ms = MAX(fleet->settles_at_ms, fleet->hold_until_ms);
		return;
	}
	end_order(fleet, err);
	if (!err) {
		expect_target(fleet, op->to);
		fleet->absent = false;
		return;
	}
	fleet->least_target = fleet->earlier_least_target;
	if (err->kind != ERR_STALE) {
		fleet_withdraw_unsent(fleet);
		fleet_back_off(fleet, err, op->retry_after_ms);
	}
}

static void send_order(struct fleet *fleet)
{
	struct op *op = begin_write(fleet, on_ordered);

	op->from = fleet->unsure_from;
	op->to = fleet->least_target;
	fleet->resend = false;
	fleet->settles_at_ms = now_ms() + fleet->provider->settle_ms;
	state_save(fleet->ctl);
	op_start(op, fleet->provider->type->add);
}

static bool order(struct fleet *fleet)
{
	int count = 0;

	VEC_EACH(machine, &fleet->group->machines) {
		struct errand *errand = (*machine)->errand;
		bool is_new = awaits_sending(*machine, MACHINE_ORDERED);

		errand->sent |= is_new;
		if ((*machine)->state == MACHINE_ORDERED)
			errand->unsure = is_new;
		count += is_new;
	}
	if (!count)
		return false;
	fleet->is_unsure = true;
	fleet->resends = 0;
	fleet->unsure_from = fleet->target;
	fleet->earlier_least_target = fleet->least_target;
	fleet->least_target = fleet->target + count;
	send_order(fleet);
	return true;
}

static void on_removed(void *user, struct op *op, const struct err *err)
{
	struct fleet *fleet = user;

	end_write(fleet, err);
	fleet->target_is_trusted = false;
	VEC_EACH(machine, &fleet->group->machines) {
		if ((*machine)->state == MACHINE_REMOVING && strings_have(&op->ids, (*machine)->id))
			machine_removal_ended(*machine, err);
	}
}

static bool remove_drained(struct fleet *fleet)
{
	size_t most = (size_t)MAX(fleet->provider->type->removals_at_once, 1);
	struct op *op = NULL;
	int staying = 0;

	VEC_EACH(each, &fleet->group->machines) {
		struct machine *machine = *each;

		staying += machine->state != MACHINE_REMOVING && machine->state != MACHINE_GONE;
		if (!awaits_sending(machine, MACHINE_REMOVING) || (op && op->ids.count == most))
			continue;
		op = op ? op : begin_write(fleet, on_removed);
		*VEC_ADD_IN(&op->arena, &op->ids) = arena_strdup(&op->arena, machine->id);
		machine_removal_begins(machine);
		fleet->least_target--;
	}
	if (!op)
		return false;
	op->empties_pool = !staying;
	state_save(fleet->ctl);
	op_start(op, fleet->provider->type->remove);
	return true;
}

static void on_tidied(void *user, struct op *op, const struct err *err)
{
	struct fleet *fleet = user;

	end_write(fleet, err);
	fleet->target_is_trusted = false;
	fleet->cancel_at_ms = now_ms() + (err ? CANCEL_AGAIN_MS : fleet->provider->settle_ms);
	if (err)
		log_debug("group %s: cannot tidy its pool: %s", fleet->group->name, err->text);
	else if (op->from)
		log_info("group %s: took back %d unfilled", fleet->group->name, op->from - op->to);
	else
		log_info("group %s: deleted its empty pool %s", fleet->group->name,
			 fleet->group->pool);
}

/* Takes back the places that were never filled, or deletes a pool that we made and is empty. */
static void tidy(struct fleet *fleet)
{
	const struct provider_type *type = fleet->provider->type;
	const struct group *group = fleet->group;
	bool is_empty =
		!fleet->target && group_count(group, MACHINE_GONE) == (int)group->machines.count;
	bool deletes = is_empty && fleet->settings->subject.size && !fleet->absent;
	struct op *op;
	int dead = 0;

	VEC_EACH(machine, &group->machines)
		dead += machine_is_dead_place(*machine);
	if (!deletes && (!dead || !type->cancel || group_count(group, MACHINE_ORDERED)))
		return;
	if (!ctl_is_time(fleet->ctl, fleet->cancel_at_ms))
		return;
	op = begin_write(fleet, on_tidied);
	op->from = fleet->target;
	op->to = fleet->least_target = MAX(fleet->target - dead, 0);
	op_start(op, deletes ? type->destroy : type->cancel);
}

void pool_send(struct fleet *fleet)
{
	if (fleet->op)
		return;
	if (fleet->is_unsure && fleet->resend) {
		fleet->resends++;
		send_order(fleet);
	}
	if (fleet->is_unsure || !ctl_is_time(fleet->ctl, fleet->hold_until_ms))
		return;
	if (fleet->target_is_trusted && order(fleet))
		return;
	if (!cluster_doubt(fleet->cluster) && remove_drained(fleet))
		return;
	if (fleet->target_is_trusted)
		tidy(fleet);
}
