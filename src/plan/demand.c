#include <string.h>

#include "base/str.h"
#include "plan/planner.h"

struct demand *demand_new(struct planner *p, struct site *site, const struct pod *pod)
{
	struct demand *demand = ARENA_NEW(&p->arena, struct demand);
	int64_t created_ms = (int64_t)pod->since_s * SECOND_MS - p->in->clock_offset_ms;
	int64_t seen_ms = pod->details ? pod->details->notes.first_seen_ms : 0;

	*demand = (struct demand){ .pod = pod, .home = site, .may_buy = true };
	/* Either clock may be wrong, and a pod cannot be younger than our knowledge of it. */
	demand->since_ms = MIN(created_ms, seen_ms ? seen_ms : p->in->now_ms);
	if (!(pod->flags & POD_PROXY)) {
		demand->variants.items = ARENA_NEW(&p->arena, struct variant);
		demand->variants.items[0] = (struct variant){ site, pod, false };
		demand->variants.count = demand->variants.room = 1;
	}
	return demand;
}

const struct variant *demand_variant(const struct demand *demand, const struct site *site)
{
	VEC_EACH(variant, &demand->variants) {
		if (variant->site == site)
			return variant;
	}
	return NULL;
}

struct pod_verdict *verdict_of(struct planner *p, const struct demand *demand)
{
	return demand->verdict ? &p->plan->pods.items[demand->verdict - 1] : NULL;
}

static bool consumes_live_request(struct planner *p, const struct site *site, const struct pod *pod)
{
	const char *name = pod->details ? pod->details->provisioning_request : NULL;
	const char *key = name ? arena_printf(&p->arena, "%s/%s", pod->namespace, name) : NULL;
	const struct record *record =
		snapshot_record(site->cluster->snapshot, KIND_PROVISIONING_REQUEST, key);

	return record && !(record->request->conditions & REQUEST_OVER);
}

static bool namespace_opts_out(const struct site *site, const struct pod *pod)
{
	const struct record *record =
		snapshot_record(site->cluster->snapshot, KIND_NAMESPACE, pod->namespace);

	return record && str_eq(labels_get(record->labels, LABEL_SCALE_UP), "false");
}

static const char *reason_to_ignore(struct planner *p, struct site *site, const struct pod *pod)
{
	if (pod->flags & POD_TERMINATING)
		return "it is being deleted";
	if (pod_is_fixture(pod))
		return "it belongs to a DaemonSet, so no new node can help it";
	if (pod->flags & POD_GATED)
		return "it has scheduling gates";
	if (pod->priority < p->policy->expendable_priority_cutoff)
		return say(p, "its priority, %d, is below expendable-pods-priority-cutoff",
			   (int)pod->priority);
	if (pod->flags & POD_NO_SCALE_UP || namespace_opts_out(site, pod))
		return "it, or its namespace, is marked " LABEL_SCALE_UP "=false";
	if (consumes_live_request(p, site, pod))
		return say(p, "it waits for ProvisioningRequest %s",
			   pod->details->provisioning_request);
	return NULL;
}

/* The scheduler is making room for it there, so that room is not to be counted on. */
static const char *hold_nomination(struct planner *p, struct site *site, const struct pod *pod)
{
	const char *name = pod->details ? pod->details->nominated_node : NULL;

	if (!name)
		return NULL;
	VEC_EACH(seat, &site->seats) {
		if (str_eq((*seat)->slot->name, name))
			trial_place(&site->trial, (*seat)->slot, pod);
	}
	return say(p, "the scheduler has nominated node %s for it", name);
}

static void note_delays(struct planner *p, struct demand *demand, struct pod_verdict *verdict)
{
	const struct pod *pod = demand->pod;
	const struct pod_details *details = pod->details;
	int64_t delay_ms =
		MAX(p->policy->new_pod_delay_ms, details ? details->scale_up_delay_ms : 0);
	int64_t wait_ms = time_until(p, demand->since_ms + delay_ms);
	int64_t fits_since_ms = details ? details->notes.fits_since_ms : 0;

	if (!(pod->flags & (POD_UNSCHEDULABLE | POD_IMAGINED | POD_PROXY)))
		verdict->text = "the scheduler has not found it unschedulable";
	else if (wait_ms)
		verdict->text = say(p, "it is new; nothing is ordered for it for another %s",
				    duration_text(wait_ms).text);
	if (verdict->text)
		demand->may_buy = false;
	if (!fits_since_ms || !(pod->flags & POD_UNSCHEDULABLE) || pod->flags & POD_PROXY ||
	    time_until(p, fits_since_ms + p->policy->scheduler_patience_ms))
		return;
	/* A dead watch also shows a pod that fits and never moves. */
	verdict->wants_proof = demand->home->cluster->pods_heard_ms <
			       fits_since_ms + p->policy->scheduler_patience_ms;
	demand->variants.items[0].avoids_existing = !verdict->wants_proof;
}

static void gather_pod(struct planner *p, struct site *site, const struct pod *pod,
		       const struct candidates *candidates, struct demands *demands)
{
	struct pod_verdict *verdict = VEC_ADD(&p->plan->pods);
	struct demand *demand;

	*verdict = (struct pod_verdict){ .pod = pod, .cluster = (size_t)(site - p->sites) };
	verdict->text = reason_to_ignore(p, site, pod);
	if (!verdict->text && pod->flags & POD_DELEGATE)
		verdict->text = burst_read_candidate(p, candidates, site, pod);
	if (!verdict->text)
		verdict->text = hold_nomination(p, site, pod);
	if (verdict->text)
		return;
	demand = demand_new(p, site, pod);
	demand->verdict = p->plan->pods.count;
	note_delays(p, demand, verdict);
	if (pod->flags & POD_PROXY) {
		const char *ignored = burst_read_proxy(p, candidates, demand);

		if (ignored) {
			verdict->text = ignored;
			return;
		}
	}
	if (site->cluster->trouble) {
		demand->may_buy = false;
		verdict->text =
			say(p, "cluster %s: %s", site->cluster->name, site->cluster->trouble);
	}
	verdict->outcome = POD_DELAYED;
	*VEC_ADD_IN(&p->arena, demands) = demand;
}

struct demands demand_gather(struct planner *p)
{
	struct candidates candidates = { 0 };
	struct demands demands = { 0 };

	candidates_gather(p, &candidates);
	SITES_EACH(site, p) {
		TABLE_EACH(const struct pod, pod, &site->cluster->snapshot->unbound)
			gather_pod(p, site, pod, &candidates, &demands);
	}
	map_free(&candidates.by_parent);
	demands_sort(p, &demands);
	VEC_EACH(demand, &demands) {
		const struct variant *variant = (*demand)->variants.items;

		if ((*demand)->kin == *demand && variant)
			fit_expect(&variant->site->trial, variant->pod);
	}
	return demands;
}

/* The largest of each resource that any group's node has. */
static void find_yardstick(const struct planner *p, struct tally *yardstick)
{
	VEC_EACH(mould, &p->moulds) {
		const struct amounts *has = (*mould)->is.allocatable;

		for (int64_t i = 0; i < has->count; i++) {
			int64_t *most = &yardstick->of[has->items[i].resource];

			*most = MAX(*most, has->items[i].value);
		}
	}
}

static double share(const struct amount *request, const struct tally *yardstick)
{
	int64_t whole = yardstick->of[request->resource];

	return whole ? (double)request->value / (double)whole : 0;
}

/* Each resource weighs by how many nodes' worth of it is wanted, so the scarcest leads. */
static void measure(const struct planner *p, const struct demands *demands)
{
	struct tally yardstick = { 0 };
	double weights[MAX_RESOURCES] = { 0 };

	find_yardstick(p, &yardstick);
	VEC_EACH(demand, demands) {
		const struct amounts *requests = (*demand)->pod->requests;

		for (int64_t i = 0; i < requests->count; i++)
			weights[requests->items[i].resource] +=
				share(&requests->items[i], &yardstick);
	}
	VEC_EACH(demand, demands) {
		const struct amounts *requests = (*demand)->pod->requests;

		(*demand)->size = 0;
		for (int64_t i = 0; i < requests->count; i++)
			(*demand)->size += weights[requests->items[i].resource] *
					   share(&requests->items[i], &yardstick);
	}
}

static int largest_first(const void *a, const void *b)
{
	const struct demand *first = *(struct demand *const *)a;
	const struct demand *second = *(struct demand *const *)b;
	int order = COMPARE(second->may_buy, first->may_buy);

	if (!order)
		order = COMPARE(second->pod->priority, first->pod->priority);
	if (!order)
		order = COMPARE(second->size, first->size);
	if (!order && first->pod->namespace != second->pod->namespace)
		order = strcmp(first->pod->namespace, second->pod->namespace);
	if (!order && first->pod->rules != second->pod->rules)
		order = strcmp(first->pod->rules->source, second->pod->rules->source);
	if (!order)
		order = COMPARE(first->home, second->home);
	return order ? order : strcmp(first->pod->name, second->pod->name);
}

static bool are_alike(const struct demand *a, const struct demand *b)
{
	const struct variant *first = a->variants.items;
	const struct variant *second = b->variants.items;

	if (a->variants.count != 1 || b->variants.count != 1 || a->may_buy != b->may_buy)
		return false;
	return first->site == second->site && first->avoids_existing == second->avoids_existing &&
	       fit_alike(&first->site->trial, first->pod, second->pod);
}

void demands_sort(struct planner *p, struct demands *demands)
{
	measure(p, demands);
	VEC_SORT(demands, largest_first);
	for (size_t i = 0; i < demands->count; i++) {
		bool like_previous = i && are_alike(demands->items[i - 1], demands->items[i]);

		demands->items[i]->kin =
			like_previous ? demands->items[i - 1]->kin : demands->items[i];
	}
}

void demands_drop_seated(struct demands *demands)
{
	size_t kept = 0;

	VEC_EACH(demand, demands) {
		if (!(*demand)->seat && (*demand)->may_buy)
			demands->items[kept++] = *demand;
	}
	demands->count = kept;
}
