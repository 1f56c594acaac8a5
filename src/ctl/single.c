/* Making, waking and removing machines that are dealt with one by one, each under its name. */
#include "ctl/ctl.h"

#define MAX_ORDER_TRIES 3

static void end_request(struct machine *machine, const struct err *err)
{
	struct errand *errand = machine->errand;

	errand->changed_ms = now_ms();
	errand->fleet->ctl->counters.provider_errors += err != NULL;
	if (err && err->kind == ERR_AUTH && machine->group->style == GROUP_INVENTORY)
		machine_lock_out(machine, err);
	else
		errand->look_at_ms = now_ms() + fleet_poll_ms(errand->fleet, now_ms());
	fleet_note_write(errand->fleet);
}

static void on_ordered(void *user, struct op *op, const struct err *err)
{
	struct machine *machine = user;
	struct errand *errand = machine->errand;
	bool was_accepted = errand->accepted;

	errand->op = NULL;
	end_request(machine, err);
	if (!machine_is_coming(machine))
		return;
	if (!err && machine->group->style == GROUP_INVENTORY) {
		machine_become(machine, MACHINE_STARTING);
	} else if (err && err->kind == ERR_UNSURE) {
		/* Under the same name it cannot be made twice. After that, the lists decide. */
		log_warning("group %s: %s: %s; looking into it", machine->group->name,
			    machine->name, err->text);
		errand->unsure = true;
		errand->sent = was_accepted || errand->tries >= MAX_ORDER_TRIES;
	} else if (err && (!errand->unsure || err->kind == ERR_QUOTA || err->kind == ERR_STOCK ||
			   err->kind == ERR_TIMEOUT)) {
		if (machine->group->style != GROUP_INVENTORY)
			fleet_back_off(errand->fleet, err, op->retry_after_ms);
		machine_fail(machine, err);
	}
}

static void on_removed(void *user, struct op *op UNUSED, const struct err *err)
{
	struct machine *machine = user;

	machine->errand->op = NULL;
	end_request(machine, err);
	machine_removal_ended(machine, err);
}

static void on_accepted(void *user, struct op *op UNUSED)
{
	struct machine *machine = user;

	machine->errand->accepted = true;
	end_request(machine, NULL);
}

static struct op *begin_request(struct machine *machine,
				void (*done)(void *user, struct op *op, const struct err *err))
{
	struct errand *errand = machine->errand;
	struct op *op = fleet_op(errand->fleet, done, machine);

	op_cancel(errand->look);
	errand->look = NULL;
	errand->op = op;
	errand->accepted = false;
	op->accepted = on_accepted;
	op->name = arena_strdup(&op->arena, machine->name);
	op->machine = errand->settings;
	op->force = errand->forced;
	op->discard = !machine->usable_ms;
	if (machine->id)
		*VEC_ADD_IN(&op->arena, &op->ids) = arena_strdup(&op->arena, machine->id);
	return op;
}

/* Servers draw the most as they start, so they are started in turn. */
static bool may_start(struct fleet *fleet)
{
	struct provider *provider = fleet->provider;

	if (fleet->group->style != GROUP_INVENTORY)
		return true;
	if (!ctl_is_time(fleet->ctl, provider->next_start_ms))
		return false;
	provider->next_start_ms = now_ms() + provider->start_gap_ms;
	return true;
}

void singles_send(struct fleet *fleet)
{
	const struct provider_type *type = fleet->provider->type;
	bool has_begun = false;

	VEC_EACH(each, &fleet->group->machines) {
		struct machine *machine = *each;
		struct errand *errand = machine->errand;

		if (errand->sent || errand->op)
			continue;
		if (machine->state == MACHINE_ORDERED && may_start(fleet)) {
			errand->sent = true;
			errand->tries++;
			op_start(begin_request(machine, on_ordered), type->add);
			has_begun = true;
		} else if (machine->state == MACHINE_REMOVING && !cluster_doubt(fleet->cluster)) {
			machine_removal_begins(machine);
			op_start(begin_request(machine, on_removed), type->remove);
			has_begun = true;
		}
	}
	/* An operation takes its first step from the loop, so this is on disk before any has. */
	if (has_begun)
		state_save(fleet->ctl);
}
