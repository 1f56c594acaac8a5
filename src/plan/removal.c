/* What holds for any removal: the bars, the delays, and drains that are already under way. */
#include "base/str.h"
#include "plan/planner.h"

#define LONGEST_BILLING_MARGIN_MS (5 * MINUTE_MS)

static bool same_id(const char *ours, const char *theirs)
{
	return !str_empty(ours) && str_eq_nocase(ours, theirs);
}

const char *plan_node_protection(const struct plan_host *host, const struct node *node)
{
	if (node_is(node, NODE_CONTROL_PLANE))
		return "it is a control-plane node";
	if (same_id(host->node_name, node->name) || str_same_host(host->host_name, node->name) ||
	    same_id(host->boot_id, node->is.boot_id))
		return "burstd itself runs on it";
	if (node_is(node, NODE_SCALE_DOWN_DISABLED))
		return "it is marked scale-down-disabled";
	if (node_is(node, NODE_LEAVING))
		return "something else is deleting it";
	return NULL;
}

static const char *below_totals(struct planner *p, const struct seat *seat)
{
	int64_t less[TOTAL_COUNT] = { 0 };

	totals_add(less, seat->slot->is->allocatable, 1);
	for (enum total total = TOTAL_CORES; total <= TOTAL_GPUS; total++) {
		if (less[total] && p->totals[total] - p->leaving[total] - less[total] <
					   p->policy->limits[total].least)
			return "without it the cluster would be under cores-total, memory-total or gpu-total";
	}
	return NULL;
}

const char *removal_bar(struct planner *p, const struct seat *seat)
{
	const struct machine *machine = seat->machine;
	const struct group *group = machine->group;
	const struct plan_cluster *cluster = seat->site->cluster;
	const struct offer *head = seat->offer->head;
	const char *protection = plan_node_protection(&p->in->host, seat->slot->node);
	int64_t wait_ms;

	if (!group->policy.scale_down)
		return "scale-down is off";
	if (protection)
		return protection;
	if (machine->unreachable)
		return say(p, "it could not be turned off: %s", machine->unreachable);
	if (seat->reserved)
		return "it is a spare node of its group";
	if (head->size - head->leaving <= head->bounds.least && !machine->unready_ms &&
	    !seat->released)
		return say(p, "its group is at its min of %d", (int)head->bounds.least);
	if (seat->slot->placed.count && !seat->released)
		return say(p, "its room is needed for %s/%s",
			   seat->slot->placed.items[0]->namespace,
			   seat->slot->placed.items[0]->name);
	if ((wait_ms = time_until(p, machine->left_alone_until_ms)))
		return say(p, "it is left alone for %s: %s", duration_text(wait_ms + 999).text,
			   str_or(machine->trouble, "its removal failed"));
	if (machine->for_burst && !seat->released &&
	    (wait_ms = time_until(p, machine->usable_ms + cluster->burst_hold_ms)))
		return say(p, "it is held for %s more, while Admiralty places its pod",
			   duration_text(wait_ms + 999).text);
	return below_totals(p, seat);
}

const char *removal_doubt(struct planner *p, const struct seat *seat)
{
	const struct plan_cluster *cluster = seat->site->cluster;
	const char *doubt = str_or(cluster->trouble, cluster->doubt);

	if (doubt)
		return say(p, "nothing is removed from cluster %s now: %s", cluster->name, doubt);
	if (seat->offer->group->trouble)
		return say(p, "nothing is removed from its group now: %s",
			   seat->offer->group->trouble);
	return p->cut_short || p->rescued ? "pending pods are being served first" : NULL;
}

struct delay {
	int64_t ms;
	const char *cause;
};

static void wait_for(struct planner *p, struct delay *delay, int64_t moment_ms, const char *cause)
{
	if (moment_ms - p->in->now_ms > delay->ms)
		*delay = (struct delay){ moment_ms - p->in->now_ms, cause };
}

/* The time that is paid for is used up, but for a margin in which to drain and delete. */
static void wait_for_billing(struct planner *p, struct delay *delay, const struct machine *machine)
{
	int64_t period_ms = machine->group->billing_period_ms;
	int64_t margin_ms = MIN(period_ms / 10, LONGEST_BILLING_MARGIN_MS);
	int64_t moment_ms = p->in->now_ms + delay->ms;

	if (period_ms && machine->born_ms)
		wait_for(p, delay,
			 moment_ms - MAX(moment_ms - machine->born_ms, 0) % period_ms + period_ms -
				 margin_ms,
			 "billing-period");
}

static struct delay find_delay(struct planner *p, const struct seat *seat,
			       enum removal_reason reason)
{
	const struct machine *machine = seat->machine;
	const struct group *group = machine->group;
	const struct group_policy *policy = &group->policy;
	const struct offer *head = seat->offer->head;
	int64_t unneeded_ms = machine->unneeded_ms ? machine->unneeded_ms : p->in->now_ms;
	struct delay delay = { 0 };

	wait_for(p, &delay, group->removal_failed_ms + policy->delay_after_failure_ms,
		 "scale-down-delay-after-failure");
	if (reason == REMOVAL_RELEASED || head->size - head->leaving > head->bounds.most)
		return delay;
	if (reason == REMOVAL_UNREADY) {
		wait_for(p, &delay, machine->unready_ms + policy->unready_ms,
			 "scale-down-unready-time");
		return delay;
	}
	if (reason != REMOVAL_MOVE_BACK) {
		wait_for(p, &delay, unneeded_ms + policy->unneeded_ms, "scale-down-unneeded-time");
		wait_for(p, &delay, group->added_ms + policy->delay_after_add_ms,
			 "scale-down-delay-after-add");
		wait_for_billing(p, &delay, machine);
	}
	wait_for(p, &delay, group->removed_ms + policy->delay_after_delete_ms,
		 "scale-down-delay-after-delete");
	return delay;
}

void removal_conclude(struct planner *p, struct seat *seat, enum removal_reason reason,
		      bool has_pods, const char *text)
{
	struct delay delay = find_delay(p, seat, reason);
	enum node_outcome outcome = NODE_UNNEEDED;

	seat->offer->head->leaving++;
	totals_add(p->leaving, seat->slot->is->allocatable, 1);
	if (time_until(p, p->in->now_ms + delay.ms)) {
		text = say(p, "%s; it goes in %s (%s)", text, duration_text(delay.ms + 999).text,
			   delay.cause);
	} else if (p->removals >= p->policy->max_removals ||
		   (has_pods && p->drains >= p->policy->max_drains)) {
		text = say(p, "%s; it goes after the removals that are under way", text);
	} else {
		outcome = NODE_REMOVED;
		p->removals++;
		p->drains += has_pods;
	}
	judge(p, seat, outcome, text)->reason = reason;
}

bool removal_call_off(struct planner *p, struct seat *seat, const char *text)
{
	const struct machine *machine = seat->machine;

	if (!machine || machine->state != MACHINE_DRAINING || machine->reason == REMOVAL_RELEASED ||
	    !node_is(machine->node, NODE_READY))
		return false;
	judge(p, seat, NODE_RESCUED, text);
	p->rescued = true;
	return true;
}

static void resume_drain(struct planner *p, struct seat *seat, struct budgets *budgets)
{
	enum removal_reason reason = seat->machine->reason;
	struct demands movers = { 0 };
	const char *homeless = NULL;

	/* The drain itself looks out for pods that forbid it, and waits for budgets. */
	evict_list(p, seat, budgets, &movers);
	demands_sort(p, &movers);
	evict_withdraw(seat);
	p->drains += reason != REMOVAL_EMPTY;
	if (reason != REMOVAL_RELEASED && !seat->site->cluster->trouble)
		homeless = evict_rehouse(p, seat->site, &movers, seat_takes_movers, NULL);
	if (!homeless || !removal_call_off(p, seat, homeless))
		judge(p, seat, NODE_UNJUDGED, "it is being drained");
	VEC_FREE(&movers);
}

void removals_resume(struct planner *p, struct budgets *budgets)
{
	SITES_EACH(site, p) {
		VEC_EACH(each, &site->seats) {
			struct seat *seat = *each;
			enum machine_state state =
				seat->machine ? seat->machine->state : MACHINE_USABLE;

			if (state != MACHINE_DRAINING && state != MACHINE_REMOVING)
				continue;
			totals_add(p->leaving, seat->slot->is->allocatable, 1);
			if (state == MACHINE_DRAINING) {
				p->removals++;
				resume_drain(p, seat, budgets);
			}
		}
	}
}

static const struct pod *first_to_fit(struct seat *seat, const struct demands *demands)
{
	const struct demand *kin = NULL;

	VEC_EACH(each, demands) {
		const struct demand *demand = *each;
		const struct variant *variant = demand_variant(demand, seat->site);

		if (demand->seat || !demand->may_buy || demand->kin == kin || !variant ||
		    variant->avoids_existing)
			continue;
		kin = demand->kin;
		if (fit_pod(&seat->site->trial, variant->pod, seat->slot, NULL) == FIT_YES)
			return demand->pod;
	}
	return NULL;
}

void removals_yield(struct planner *p, const struct demands *demands)
{
	SITES_EACH(site, p) {
		VEC_EACH(each, &site->seats) {
			struct seat *seat = *each;
			size_t mark = trial_mark(&site->trial);
			const struct pod *pod;

			if (p->rescued || !seat->machine ||
			    seat->machine->state != MACHINE_DRAINING)
				continue;
			trial_set_state(&site->trial, seat->slot, SLOT_OPEN);
			pod = first_to_fit(seat, demands);
			trial_undo(&site->trial, mark);
			if (pod)
				removal_call_off(
					p, seat,
					say(p, "pod %s/%s needs it", pod->namespace, pod->name));
		}
	}
}
