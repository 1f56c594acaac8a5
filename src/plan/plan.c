/* The order of the steps. */
#include "plan/planner.h"

#define EXPLANATIONS_IN_ONE_PLAN 200

const char *const pod_outcome_names[] = {
	"ignored", "delayed", "fits", "upcoming", "ordered", "blocked",
};

const char *const node_outcome_names[] = { "kept", "unneeded", "removed", "rescued", "unjudged" };

const char *say(struct planner *p, const char *format, ...)
{
	va_list args;
	const char *text;

	va_start(args, format);
	text = arena_vprintf(&p->plan->arena, format, args);
	va_end(args);
	return text;
}

int64_t time_until(struct planner *p, int64_t moment_ms)
{
	if (moment_ms <= p->in->now_ms)
		return 0;
	if (!p->plan->again_at_ms || moment_ms < p->plan->again_at_ms)
		p->plan->again_at_ms = moment_ms;
	return moment_ms - p->in->now_ms;
}

static uint64_t work_done(const struct planner *p)
{
	uint64_t work = 0;

	SITES_EACH(site, p)
		work += site->trial.work;
	return work;
}

/* Seating the pods is redone by every plan, so it must not use up the budget for what follows. */
static void grant_work(struct planner *p, uint64_t amount)
{
	p->work_before = work_done(p);
	p->work_granted = amount;
}

bool out_of_budget(struct planner *p)
{
	return work_done(p) - p->work_before > p->work_granted;
}

struct node_verdict *judge(struct planner *p, struct seat *seat, enum node_outcome outcome,
			   const char *text)
{
	struct node_verdict *verdict;

	if (!seat->verdict) {
		VEC_ADD(&p->plan->nodes)->machine = seat->machine;
		seat->verdict = p->plan->nodes.count;
	}
	verdict = &p->plan->nodes.items[seat->verdict - 1];
	verdict->outcome = outcome;
	verdict->text = text;
	return verdict;
}

static void release(struct planner *p)
{
	SITES_EACH(site, p) {
		trial_free(&site->trial);
		VEC_FREE(&site->seats);
	}
	VEC_EACH(mould, &p->moulds)
		mould_free(*mould);
	VEC_FREE(&p->moulds);
	VEC_FREE(&p->purchases);
	VEC_FREE(&p->settled);
	VEC_FREE(&p->spare_seats);
	arena_free(&p->arena);
}

static void serve_pods(struct planner *p)
{
	struct demands all = demand_gather(p);
	struct demands singles;

	sets_serve_requests(p);
	singles = sets_serve_gangs(p, &all);
	pack_demands(p, &singles, SEAT_BOUGHT);
	removals_yield(p, &singles);
	p->cause = CAUSE_PENDING_PODS;
	grant_work(p, p->in->work_budget);
	if (!p->rescued)
		scale_up_serve(p, &singles, INT64_MIN);
	explain_demands(p, &all);
}

void plan_make(struct plan *plan, const struct plan_input *input)
{
	struct planner planner = { .in = input, .policy = input->policy, .plan = plan };
	struct planner *p = &planner;
	struct budgets budgets = { 0 };

	*plan = (struct plan){ 0 };
	p->explanations_left = EXPLANATIONS_IN_ONE_PLAN;
	capacity_gather(p);
	grant_work(p, input->work_budget);
	removals_resume(p, &budgets);
	serve_pods(p);
	scale_up_floors(p);
	/* A hurried purchase costs money, while a removal can wait for a later plan. */
	grant_work(p, input->work_budget / 10);
	move_back_plan(p, &budgets);
	scale_down_plan(p, &budgets);
	purchases_to_orders(p);
	VEC_FREE(&budgets.spent);
	release(p);
}

void plan_free(struct plan *plan)
{
	VEC_FREE(&plan->pods);
	VEC_FREE(&plan->nodes);
	arena_free(&plan->arena);
}
