#include "plan/sets.h"

#include <string.h>

#include "base/str.h"
#include "plan/explain.h"
#include "plan/futility.h"
#include "plan/pack.h"
#include "plan/purchase.h"
#include "plan/scale_up.h"

#define CLASS_CHECK "check-capacity.autoscaling.x-k8s.io"
#define CLASS_ATOMIC "best-effort-atomic-scale-up.autoscaling.x-k8s.io"
#define BOOKING_MS (10 * MINUTE_MS)
#define MAX_REQUESTED_PODS 16384

/* The machines that came for a set which cannot be completed are of no use. */
static void release_set(struct planner *p, struct planned_cluster *cluster, const char *set)
{
	VEC_EACH(node, &cluster->nodes) {
		if ((*node)->machine && str_eq((*node)->machine->set, set))
			(*node)->released = say(p, "%s was only partly delivered", set);
	}
}

static const char *open_set(struct planner *p, const char *kind, const char *namespace,
			    const char *name)
{
	const char *set = say(p, "%s %s/%s", kind, namespace, name);

	*VEC_ADD_IN(&p->plan->arena, &p->plan->open_sets) = set;
	return set;
}

/* Returns how many would be left without a node; unless that is none, nothing is changed. */
static int serve_whole(struct planner *p, const char *set, const struct demands *members)
{
	struct mark mark = mark_now(p, NULL);
	int missing = 0;

	p->cause = p->set = set;
	pack_demands(p, members, CAPACITY_BOUGHT);
	scale_up_serve(p, members, INT64_MIN);
	p->set = NULL;
	VEC_EACH(member, members) {
		if (!(*member)->node && !missing++)
			explain_blocked(p, *member);
	}
	if (missing)
		undo_to(p, mark);
	return missing;
}

static bool in_gang(const struct pod *pod, const struct pod *member)
{
	return pod->namespace == member->namespace && !(pod->flags & POD_TERMINATING) &&
	       str_eq(labels_get(pod->labels, LABEL_GANG), labels_get(member->labels, LABEL_GANG));
}

static int64_t count_bound_members(const struct planned_cluster *cluster, const struct pod *member)
{
	int64_t count = 0;

	TABLE_EACH(const struct pod, pod, &cluster->in->snapshot->pods)
		count += pod->node && in_gang(pod, member);
	return count;
}

static void block_gang(struct planner *p, const struct demands *members, const char *text)
{
	const char *const *reasons = NULL;

	VEC_EACH(member, members) {
		if (verdict_of(p, *member)->reasons)
			reasons = verdict_of(p, *member)->reasons;
	}
	VEC_EACH(member, members) {
		struct pod_verdict *verdict = verdict_of(p, *member);

		verdict->outcome = POD_BLOCKED;
		verdict->text = text;
		verdict->reasons = reasons;
	}
}

static void serve_gang(struct planner *p, const struct demands *members)
{
	struct planned_cluster *cluster = members->items[0]->home;
	const struct pod *pod = members->items[0]->pod;
	const char *set = open_set(p, "gang", pod->namespace, labels_get(pod->labels, LABEL_GANG));
	int64_t present = 0;
	int64_t size;
	int missing;

	if (!str_to_int(labels_get(pod->labels, LABEL_GANG_SIZE), &size) || size < 1) {
		block_gang(p, members,
			   say(p, "%s needs the label " LABEL_GANG_SIZE ", a number", set));
		return;
	}
	VEC_EACH(member, members)
		present += (*member)->may_buy;
	if (present < size)
		present += count_bound_members(cluster, pod);
	if (present < size || present < (int64_t)members->count) {
		VEC_EACH(member, members)
			verdict_of(p, *member)->text = say(p, "%s has %d of its %d pods so far",
							   set, (int)present, (int)size);
		return;
	}
	missing = serve_whole(p, set, members);
	if (missing) {
		block_gang(p, members,
			   say(p, "%s is all or nothing, and %d of its pods would have no node",
			       set, missing));
		release_set(p, cluster, set);
	}
}

struct demands sets_serve_gangs(struct planner *p, const struct demands *demands)
{
	VEC(struct demands) gangs = { 0 };
	struct demands singles = { 0 };

	VEC_EACH(each, demands) {
		struct demand *demand = *each;
		struct demands *list =
			labels_get(demand->pod->labels, LABEL_GANG) ? NULL : &singles;

		for (size_t i = 0; !list && i < gangs.count; i++) {
			const struct demand *first = gangs.items[i].items[0];

			if (first->home == demand->home && in_gang(demand->pod, first->pod))
				list = &gangs.items[i];
		}
		if (!list)
			list = VEC_ADD_IN(&p->arena, &gangs);
		*VEC_ADD_IN(&p->arena, list) = demand;
	}
	VEC_EACH(gang, &gangs)
		serve_gang(p, gang);
	return singles;
}

static void set_condition(struct planner *p, const struct planned_cluster *cluster,
			  const struct provisioning_request *request,
			  struct request_verdict verdict)
{
	verdict.cluster = (size_t)(cluster - p->clusters);
	verdict.request = request;
	*VEC_ADD_IN(&p->plan->arena, &p->plan->requests) = verdict;
}

static int64_t count_consumers(const struct planned_cluster *cluster,
			       const struct provisioning_request *request)
{
	int64_t count = 0;

	TABLE_EACH(const struct pod, pod, &cluster->in->snapshot->pods)
		count += pod->node && pod->details && str_eq(pod->namespace, request->namespace) &&
			 str_eq(pod->details->provisioning_request, request->name);
	return count;
}

/* NULL, or why the request can never be served. Pods that already consume it are left out. */
static const char *list_members(struct planner *p, struct planned_cluster *cluster,
				const struct provisioning_request *request, struct demands *members)
{
	int64_t consumers = count_consumers(cluster, request);

	VEC_EACH(set, &request->pod_sets) {
		const struct record *template = snapshot_record(
			cluster->in->snapshot, KIND_POD_TEMPLATE, set->template_key);

		if (!template)
			return say(p, "there is no PodTemplate %s", set->template_key);
		if ((int64_t)members->count + set->count > MAX_REQUESTED_PODS)
			return say(p, "it asks for more than %d pods", MAX_REQUESTED_PODS);
		for (int64_t i = 0; i < set->count; i++) {
			struct demand *member =
				consumers-- > 0 ? NULL : demand_new(p, cluster, template->pod);

			if (!member)
				continue;
			member->since_ms = request->created_unix_ms - p->in->clock_offset_ms;
			*VEC_ADD_IN(&p->arena, members) = member;
		}
	}
	futility_apply(p, members);
	demands_sort(p, members);
	return NULL;
}

static bool all_on_existing(const struct demands *members)
{
	VEC_EACH(member, members) {
		if (!(*member)->node || (*member)->node->kind != CAPACITY_EXISTING)
			return false;
	}
	return true;
}

static void provision(struct planner *p, struct planned_cluster *cluster,
		      const struct provisioning_request *request, const struct demands *members)
{
	bool only_checks = str_eq(request->class, CLASS_CHECK);
	struct request_verdict verdict = { .condition = "Provisioned",
					   .reason = "CapacityIsNotFound" };
	const char *set = open_set(p, "request", request->namespace, request->name);
	struct mark mark = mark_now(p, cluster);

	pack_demands(p, members, CAPACITY_EXISTING);
	if (all_on_existing(members)) {
		verdict.holds = true;
		verdict.reason = only_checks ? "CapacityIsFound" : "CapacityIsProvisioned";
		verdict.message = "there is room for every pod";
	} else {
		undo_to(p, mark);
		verdict.message = "the cluster has no room for every pod";
		if (!only_checks && serve_whole(p, set, members) == 0)
			return;
		if (!only_checks) {
			verdict.message = "no group, within the limits, can take every pod";
			release_set(p, cluster, set);
		}
	}
	if (verdict.holds || !(request->conditions & REQUEST_REFUSED))
		set_condition(p, cluster, request, verdict);
}

static void serve_request(struct planner *p, struct planned_cluster *cluster,
			  const struct provisioning_request *request)
{
	int64_t offset_ms = p->in->clock_offset_ms;
	struct demands members = { 0 };
	const char *flaw = list_members(p, cluster, request, &members);

	if (!(request->conditions & REQUEST_ACCEPTED))
		set_condition(
			p, cluster, request,
			(struct request_verdict){
				.condition = "Accepted", true, "Accepted", "accepted by burstd" });
	if (request->conditions & REQUEST_PROVISIONED) {
		if (time_until(p, request->provisioned_unix_ms - offset_ms + BOOKING_MS))
			pack_demands(p, &members, CAPACITY_EXISTING);
		else
			set_condition(p, cluster, request,
				      (struct request_verdict){ .condition = "BookingExpired",
								true,
								"CapacityReservationTimeExpired",
								"the room is no longer held" });
	} else if (!flaw) {
		provision(p, cluster, request, &members);
	} else if (!time_until(p, request->created_unix_ms - offset_ms + MINUTE_MS)) {
		/* The wait is for a template that was created with the request, and is seen after
		 * it. */
		set_condition(p, cluster, request,
			      (struct request_verdict){
				      .condition = "Failed", true, "FailedToCreatePods", flaw });
	}
}

/* Bookings hold their room against the rest, and the rest are served by age. */
static int booked_then_oldest(const void *a, const void *b)
{
	const struct provisioning_request *first = *(struct provisioning_request *const *)a;
	const struct provisioning_request *second = *(struct provisioning_request *const *)b;
	int order = COMPARE(second->conditions & REQUEST_PROVISIONED,
			    first->conditions & REQUEST_PROVISIONED);

	if (!order)
		order = COMPARE(first->created_unix_ms, second->created_unix_ms);
	return order ? order : strcmp(first->name, second->name);
}

void sets_serve_requests(struct planner *p)
{
	CLUSTERS_EACH(cluster, p) {
		VEC(const struct provisioning_request *) live = { 0 };

		TABLE_EACH(const struct record, record,
			   &cluster->in->snapshot->records[KIND_PROVISIONING_REQUEST]) {
			if (!(record->request->conditions & REQUEST_OVER) &&
			    str_among(record->request->class, NAMES(CLASS_CHECK, CLASS_ATOMIC)))
				*VEC_ADD_IN(&p->arena, &live) = record->request;
		}
		VEC_SORT(&live, booked_then_oldest);
		VEC_EACH(request, &live)
			serve_request(p, cluster, *request);
	}
}
