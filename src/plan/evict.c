/* Whether a node's pods may be moved, by cluster-autoscaler's rules, and whether they can be. */
#include "base/str.h"
#include "plan/planner.h"

#define OVERDUE_AFTER_MS (30 * SECOND_MS)
#define SYSTEM_POD_BLOCKS_FOR_MS HOUR_MS

static bool covers(const struct budget *budget, const struct pod *pod)
{
	return str_eq(budget->namespace, pod->namespace) &&
	       selector_matches(&budget->pods, pod->labels);
}

static bool has_budget(const struct snapshot *snapshot, const struct pod *pod)
{
	TABLE_EACH(const struct record, record, &snapshot->records[KIND_BUDGET]) {
		if (covers(record->budget, pod))
			return true;
	}
	return false;
}

bool plan_pod_is_overdue(const struct pod *pod, int64_t unix_ms)
{
	return pod->flags & POD_TERMINATING &&
	       unix_ms > (int64_t)pod->since_s * SECOND_MS + OVERDUE_AFTER_MS;
}

const char *plan_eviction_bar(const struct policy *policy, const struct snapshot *snapshot,
			      const struct pod *pod, int64_t unix_ms)
{
	bool is_young = unix_ms < (int64_t)pod->since_s * SECOND_MS + SYSTEM_POD_BLOCKS_FOR_MS;

	if (pod->flags & POD_UNREADABLE)
		return "could not be read";
	if (pod->flags & POD_MIRROR || plan_pod_is_overdue(pod, unix_ms))
		return NULL;
	if (pod->flags & POD_DO_NOT_DISRUPT)
		return "is marked karpenter.sh/do-not-disrupt";
	if (pod->flags & (POD_DAEMON | POD_SAFE_TO_EVICT))
		return NULL;
	if (pod->flags & POD_NOT_SAFE_TO_EVICT)
		return "is marked safe-to-evict=false";
	if (pod->flags & POD_SAFE_ON_COMPLETION)
		return "is marked safe-to-evict=on-completion, and has not finished";
	if (pod->flags & POD_TERMINATING || pod->priority < policy->expendable_priority_cutoff)
		return NULL;
	if (pod->flags & POD_DELEGATE)
		return "is Admiralty's delegate, and evicting it would delete its proxy pod";
	if (!(pod->flags & POD_CONTROLLED))
		return "has no controller to recreate it";
	if (!(pod->flags & POD_REPLICATED) && policy->skip_custom_controllers)
		return "has a custom controller, which may not recreate it";
	if (policy->skip_system_pods && is_young && str_eq(pod->namespace, "kube-system") &&
	    !has_budget(snapshot, pod))
		return "is in kube-system, has no disruption budget, and is under an hour old";
	if (pod->flags & POD_LOCAL_STORAGE && policy->skip_local_storage)
		return "has local storage";
	return NULL;
}

/*
 * The pods of one node are evicted in turn, so they need the budget to allow one at a time; but
 * what other drains will take of it, the entries before `others`, must be left for them.
 */
static const char *spend_budgets(struct planner *p, const struct snapshot *snapshot,
				 const struct pod *pod, struct budgets *budgets, size_t others)
{
	TABLE_EACH(const struct record, record, &snapshot->records[KIND_BUDGET]) {
		int left = record->budget->allowed;

		if (!covers(record->budget, pod))
			continue;
		for (size_t i = 0; i < others; i++)
			left -= budgets->spent.items[i] == record->budget;
		*VEC_ADD(&budgets->spent) = record->budget;
		if (left < 1)
			return say(
				p,
				"is covered by disruption budget %s, which allows no eviction now",
				record->key);
	}
	return NULL;
}

const char *evict_list(struct planner *p, const struct seat *seat, struct budgets *budgets,
		       struct demands *movers)
{
	const struct snapshot *snapshot = seat->site->cluster->snapshot;
	int64_t unix_ms = p->in->now_ms + p->in->clock_offset_ms;
	size_t others = budgets->spent.count;
	const char *first_bar = NULL;

	for (const struct pod *pod = seat->slot->pods; pod; pod = pod->next) {
		const char *bar = plan_eviction_bar(p->policy, snapshot, pod, unix_ms);
		bool stays = pod_is_fixture(pod) || pod->flags & POD_TERMINATING;

		if (!bar && !stays)
			bar = spend_budgets(p, snapshot, pod, budgets, others);
		if (bar && !first_bar)
			first_bar = say(p, "pod %s/%s %s", pod->namespace, pod->name, bar);
		if (!stays && pod->priority >= p->policy->expendable_priority_cutoff)
			*VEC_ADD(movers) = demand_new(p, seat->site, pod);
	}
	return first_bar;
}

void evict_withdraw(struct seat *seat)
{
	bool node_stays =
		seat->offer->group->style == GROUP_INVENTORY || seat->offer->group->keeps_nodes;

	trial_set_state(&seat->site->trial, seat->slot, node_stays ? SLOT_EMPTIED : SLOT_GONE);
}

bool seat_takes_movers(const struct seat *seat, const void *context UNUSED)
{
	return seat->kind == SEAT_EXISTING && !seat->reserved && !seat->released;
}

static const char *explain_homeless(struct planner *p, struct site *site, const struct pod *pod,
				    seat_filter *allowed, const void *context)
{
	struct buf why = { 0 };
	int looked = 0;

	/* A node that would do but for the other pods tells the most. */
	VEC_EACH(seat, &site->seats) {
		if (!allowed(*seat, context) || (*seat)->slot->state != SLOT_OPEN ||
		    (why.length && !fit_node_rules(pod->rules, (*seat)->slot, NULL)))
			continue;
		buf_truncate(&why, 0);
		buf_printf(&why, " (on %s: ", (*seat)->slot->name);
		fit_pod(&site->trial, pod, (*seat)->slot, &why);
		buf_putc(&why, ')');
		if (++looked == 2)
			break;
	}
	return say(p, "pod %s/%s fits on no other node%s", pod->namespace, pod->name,
		   buf_finish(&why, &p->arena));
}

const char *evict_rehouse(struct planner *p, struct site *site, const struct demands *movers,
			  seat_filter *allowed, const void *context)
{
	const struct demand *kin = NULL;
	const char *first_homeless = NULL;
	struct cursor cursor = { 0 };

	VEC_EACH(each, movers) {
		struct demand *mover = *each;
		struct seat *seat;

		if (mover->seat)
			continue;
		if (mover->kin != kin)
			cursor = (struct cursor){ 0 };
		kin = mover->kin;
		seat = pack_find(site, mover->pod, 0, &cursor, allowed, context);
		if (seat)
			settle(p, mover, seat, mover->pod);
		else if (!first_homeless)
			first_homeless = explain_homeless(p, site, mover->pod, allowed, context);
	}
	return first_homeless;
}
