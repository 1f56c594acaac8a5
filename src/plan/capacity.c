#include <string.h>

#include "base/str.h"
#include "plan/planner.h"

struct seat *seat_add(struct planner *p, struct site *site, struct slot *slot, struct seat with)
{
	struct seat *seat = p->spare_seats.count ? p->spare_seats.items[--p->spare_seats.count] :
						   ARENA_NEW(&p->arena, struct seat);

	*seat = with;
	seat->site = site;
	seat->slot = slot;
	*VEC_ADD(&site->seats) = seat;
	return seat;
}

bool seat_is_idle(const struct planner *p, const struct seat *seat)
{
	for (const struct pod *pod = seat->slot->pods; pod; pod = pod->next) {
		if (!pod_is_fixture(pod) && !(pod->flags & POD_TERMINATING) &&
		    pod->priority >= p->policy->expendable_priority_cutoff)
			return false;
	}
	return seat->slot->placed.count == seat->slot->daemons;
}

static struct mould *new_mould(struct planner *p, const struct shape *shape,
			       const struct site *site)
{
	struct mould *mould = ARENA_NEW(&p->arena, struct mould);

	mould_init(mould, shape, site->cluster->snapshot);
	*VEC_ADD(&p->moulds) = mould;
	return mould;
}

static void number_resources(const struct shape *shape)
{
	VEC_EACH(resource, &shape->resources)
		resource_number(resource->name);
}

static void open_offer(struct planner *p, struct offer *offer, struct group *group)
{
	*offer = (struct offer){ .group = group, .site = &p->sites[group->cluster], .head = offer };
	for (struct offer *other = p->offers; other < offer && group->family; other++) {
		if (str_eq(other->group->family, group->family))
			offer->head = other->head;
	}
	offer->bounds = group_bounds(group, p->in->minute_of_week);
	if (group->schedule.count)
		time_until(p, p->in->now_ms + MINUTE_MS -
				      (p->in->now_ms + p->in->clock_offset_ms) % MINUTE_MS);
	offer->head->size += group_size(group);
	offer->mould = new_mould(p, &group->expected, offer->site);
	offer->obstacle = offer_obstacle(p, offer);
	p->totals[TOTAL_COST] += group_cost_per_hour(group);
	/* Unknown is not absent: a group that was never listed may be at its largest. */
	if (!group->known && !group->machines.count &&
	    p->policy->limits[TOTAL_COST].most < INT64_MAX)
		p->totals[TOTAL_COST] += group->cost_per_hour * MIN(group->max, 100000);
}

static struct offer *offer_of(struct planner *p, const struct machine *machine)
{
	OFFERS_EACH(offer, p) {
		if (machine && offer->group == machine->group)
			return offer;
	}
	return NULL;
}

/* Our marks on a usable machine's node are left over, and about to be taken off. */
static enum slot_state state_of(const struct node *node)
{
	const struct machine *machine = node->machine;

	if (node_is(node, NODE_VIRTUAL))
		return SLOT_CLOSED;
	if (!machine)
		return node_is(node, NODE_READY) && !node_is(node, NODE_LEAVING) ? SLOT_OPEN :
										   SLOT_CLOSED;
	switch (machine->state) {
	case MACHINE_USABLE:
	case MACHINE_UNKNOWN:
		return node_is(node, NODE_READY) && !node_is(node, NODE_LEAVING) ? SLOT_OPEN :
										   SLOT_CLOSED;
	case MACHINE_ASLEEP:
		return SLOT_EMPTIED;
	default:
		return SLOT_CLOSED;
	}
}

static int64_t share_used(const struct planner *p, const struct seat *seat, int resource)
{
	const struct group_policy *policy = &seat->offer->group->policy;
	int64_t whole = amounts_get(seat->slot->is->allocatable, resource);
	int64_t used = 0;

	for (const struct pod *pod = seat->slot->pods; pod; pod = pod->next) {
		int64_t amount = amounts_get(pod->requests, resource);

		if ((pod->flags & POD_DAEMON && policy->ignore_daemon_utilisation) ||
		    (pod->flags & POD_MIRROR && policy->ignore_mirror_utilisation))
			whole -= MIN(amount, whole);
		else if (!(pod->flags & POD_TERMINATING) &&
			 pod->priority >= p->policy->expendable_priority_cutoff)
			used = MIN(used + amount, INT64_MAX / 2000);
	}
	return whole ? MIN(used * 1000 / whole, 1000) : 0;
}

/* On a node with GPUs only they count, since they are what it costs. */
static int utilisation(const struct planner *p, const struct seat *seat)
{
	const struct amounts *has = seat->slot->is->allocatable;
	bool has_gpus = amounts_gpus(has) > 0;
	int64_t most = 0;

	for (int64_t i = 0; i < has->count; i++) {
		int resource = (int)has->items[i].resource;

		if (has_gpus ? resource_is_gpu(resource_name(resource)) :
			       resource <= RESOURCE_MEMORY) {
			int64_t share = share_used(p, seat, resource);

			most = MAX(most, share);
		}
	}
	return (int)most;
}

static int by_name(const void *a, const void *b)
{
	return strcmp((*(const struct node *const *)a)->name,
		      (*(const struct node *const *)b)->name);
}

static void add_nodes(struct planner *p, struct site *site)
{
	VEC(const struct node *) nodes = { 0 };

	MAP_EACH(const struct node, node, &site->cluster->snapshot->nodes) {
		if (node->exists && !(node->machine && machine_is_coming(node->machine)))
			*VEC_ADD(&nodes) = node;
	}
	VEC_SORT(&nodes, by_name);
	VEC_EACH(each, &nodes) {
		const struct node *node = *each;
		enum slot_state state = state_of(node);
		struct seat seat = { state == SLOT_OPEN ? SEAT_EXISTING : SEAT_IDLE,
				     offer_of(p, node->machine), node->machine };

		if (node->machine && node->machine->defective)
			seat.released = str_or(node->machine->trouble, "it never became usable");
		seat.slot = trial_add_node(&site->trial, node, state);
		/* Now, while the node's pods are in the processor's cache. */
		seat.used_permille = seat.offer ? utilisation(p, &seat) : 0;
		seat_add(p, site, seat.slot, seat);
		if (!node_is(node, NODE_VIRTUAL | NODE_SUSPENDED) &&
		    (!node->machine || machine_is_billed(node->machine)))
			totals_add(p->totals, node->is.allocatable, 1);
	}
	VEC_FREE(&nodes);
}

static struct mould *mould_of(struct planner *p, struct offer *offer, const struct machine *machine)
{
	if (offer->group->style == GROUP_INVENTORY)
		return new_mould(p, &machine->expected, offer->site);
	return offer->mould;
}

static void add_sleeper(struct planner *p, struct offer *offer, struct machine *machine)
{
	struct sleeper *sleeper = VEC_ADD_IN(&p->arena, &offer->sleepers);

	sleeper->machine = machine;
	sleeper->mould = mould_of(p, offer, machine);
	VEC_EACH(seat, &offer->site->seats) {
		if ((*seat)->machine == machine)
			sleeper->seat = *seat;
	}
}

static int first_ordered_first(const void *a, const void *b)
{
	const struct machine *first = *(struct machine *const *)a;
	const struct machine *second = *(struct machine *const *)b;
	int order = COMPARE(first->born_ms, second->born_ms);

	return order ? order : COMPARE(first->order_number, second->order_number);
}

/*
 * In the order of buying, so that first fit gives each pod the node that was bought for it. In any
 * other, a pod that could go anywhere may take the only node that suits another.
 */
static void add_upcoming(struct planner *p)
{
	VEC(struct machine *) coming = { 0 };

	OFFERS_EACH(offer, p) {
		VEC_EACH(machine, &offer->group->machines) {
			if (machine_is_coming(*machine))
				*VEC_ADD(&coming) = *machine;
		}
	}
	VEC_SORT(&coming, first_ordered_first);
	VEC_EACH(each, &coming) {
		struct machine *machine = *each;
		struct offer *offer = offer_of(p, machine);
		const struct mould *mould = mould_of(p, offer, machine);
		const char *name =
			offer->group->style == GROUP_INVENTORY ? machine->name : machine->node_name;
		struct slot *slot =
			trial_add_mould(&offer->site->trial, mould, name, machine->node);

		seat_add(p, offer->site, slot, (struct seat){ SEAT_UPCOMING, offer, machine });
		totals_add(p->totals, mould->is.allocatable, 1);
	}
	VEC_FREE(&coming);
}

static void add_machine(struct planner *p, struct offer *offer, struct machine *machine)
{
	offer->head->held += machine_is_billed(machine);
	offer->dead_places += machine_is_dead_place(machine);
	if (machine_is_billed(machine) && !machine_is_coming(machine) && !machine->node)
		totals_add(p->totals, mould_of(p, offer, machine)->is.allocatable, 1);
	else if (machine->state == MACHINE_ASLEEP && offer->group->style == GROUP_INVENTORY)
		add_sleeper(p, offer, machine);
}

static double bulk(const struct sleeper *sleeper)
{
	const struct amounts *has = sleeper->mould->is.allocatable;

	/* A GPU is dearer than any number of cores, and a core than a gigabyte. */
	return (double)amounts_gpus(has) * 1e9 + (double)amounts_get(has, RESOURCE_CPU) +
	       (double)amounts_get(has, RESOURCE_MEMORY) / 1e7;
}

static int smallest_first(const void *a, const void *b)
{
	const struct sleeper *first = a;
	const struct sleeper *second = b;
	int order = COMPARE(bulk(first), bulk(second));

	return order ? order : strcmp(first->machine->name, second->machine->name);
}

void capacity_gather(struct planner *p)
{
	const struct plan_input *in = p->in;

	for (size_t i = 0; i < in->group_count; i++) {
		number_resources(&in->groups[i]->expected);
		VEC_EACH(machine, &in->groups[i]->machines)
			number_resources(&(*machine)->expected);
	}
	p->sites = ARENA_ARRAY(&p->arena, struct site, in->cluster_count);
	for (size_t i = 0; i < in->cluster_count; i++) {
		p->sites[i].cluster = &in->clusters[i];
		trial_init(&p->sites[i].trial, in->clusters[i].snapshot);
	}
	p->offers = ARENA_ARRAY(&p->arena, struct offer, in->group_count);
	for (size_t i = 0; i < in->group_count; i++)
		open_offer(p, &p->offers[i], in->groups[i]);
	SITES_EACH(site, p)
		add_nodes(p, site);
	add_upcoming(p);
	OFFERS_EACH(offer, p) {
		VEC_EACH(machine, &offer->group->machines)
			add_machine(p, offer, *machine);
		VEC_SORT(&offer->sleepers, smallest_first);
	}
	memcpy(p->plan->totals, p->totals, sizeof(p->totals));
}
