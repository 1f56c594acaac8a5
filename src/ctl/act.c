/* Turning a plan into changes of state, log lines and events. The sending is done afterwards. */
#include <ctype.h>
#include <string.h>

#include "ctl/ctl.h"
#include "sys/os.h"

#define MAX_LOGGED_PODS 10
/* The next plan sees the note, and sets the time at which the scheduler is believed instead. */
#define CHECK_FIT_AGAIN_MS SECOND_MS

static struct fleet *fleet_of(const struct ctl *ctl, const struct group *group)
{
	struct fleet **fleet = ctl->fleets.items;

	while ((*fleet)->group != group)
		fleet++;
	return *fleet;
}

/* Digits are left out, so that a countdown is not news. */
static uint64_t gist_of(const char *text)
{
	uint64_t hash = 1;

	for (; *text; text++) {
		bool is_unit = strchr("dhms", *text) && hash & 1;

		if (isdigit((unsigned char)*text))
			hash |= 1;
		else if (!is_unit)
			hash = (hash / 2 * 131 + (unsigned char)*text) * 2;
	}
	return hash | 1;
}

static struct machine *find_unused(const struct group *group)
{
	VEC_EACH(machine, &group->machines) {
		if (machine_is_dead_place(*machine) || (*machine)->state == MACHINE_ASLEEP)
			return *machine;
	}
	return NULL;
}

static void order_one(struct fleet *fleet, struct machine *machine, const struct order *order)
{
	bool is_in_pool_already = machine && machine_is_dead_place(machine);
	struct buf name = { 0 };
	uint32_t chance;

	if (!machine)
		machine = machine_new(fleet, MACHINE_ORDERED);
	machine_become(machine, MACHINE_ORDERED);
	if (fleet->group->style == GROUP_NAMED && !machine->name) {
		os_random(&chance, sizeof(chance));
		buf_printf(&name, "%.54s-%08x", fleet->group->pool, (unsigned)chance);
		machine->name = str_lower(buf_take(&name));
	}
	machine->errand->sent = is_in_pool_already;
	machine->born_ms = now_ms();
	machine->order_number = fleet->ctl->counters.scaled_up;
	machine->ours = true;
	machine->for_burst = order->for_burst;
	xstrset(&machine->set, order->set);
	xstrset(&machine->trouble, NULL);
}

static void describe_order(struct buf *out, const struct order *order)
{
	int size = group_size(order->group);

	buf_printf(out, "%s %d node%s (%d -> %d)", order->wake.count ? "waking" : "ordering",
		   order->count, str_plural(order->count), size, size + order->count);
	VEC_EACH(machine, &order->wake)
		buf_printf(out, "%s%s", machine == order->wake.items ? ": " : ", ",
			   (*machine)->name);
	if (str_eq(order->cause, CAUSE_PENDING_PODS))
		buf_printf(out, " for %d pending pod%s", order->pods, str_plural(order->pods));
	else
		buf_printf(out, " for %s", order->cause);
}

static void place_order(struct ctl *ctl, const struct order *order)
{
	struct fleet *fleet = fleet_of(ctl, order->group);
	struct buf text = { 0 };

	describe_order(&text, order);
	if (ctl->mode == MODE_DRY_RUN) {
		fleet->told = str_stable_hash(fleet->told, text.data);
		if (fleet->told != fleet->last_told)
			log_info("group %s: dry run: would be %s", order->group->name, text.data);
	} else if (cluster_may_act(fleet->cluster)) {
		log_info("group %s: %s", order->group->name, text.data);
		for (int i = 0; i < order->count; i++)
			order_one(fleet,
				  order->wake.count ? order->wake.items[i] :
						      find_unused(order->group),
				  order);
		order->group->added_ms = ctl->counters.scaled_up_ms = now_ms();
		ctl->counters.scaled_up += order->count;
	}
	buf_free(&text);
}

void describe_verdict(struct buf *out, const struct ctl *ctl, const struct pod_verdict *verdict)
{
	buf_puts(out, verdict->text);
	for (size_t i = 0; verdict->reasons && i < ctl->fleets.count; i++)
		buf_printf(out, "%s%s: %s", i ? "; " : ": ", ctl->fleets.items[i]->group->name,
			   verdict->reasons[i]);
}

/* Returns whether it was news. */
static bool tell_pod(struct ctl *ctl, const struct pod_verdict *verdict, bool logs)
{
	const struct pod *pod = verdict->pod;
	bool is_served = verdict->outcome == POD_ORDERED;
	struct buf text = { 0 };
	bool is_news;

	buf_puts(&text, is_served ? "pod triggered scale-up: " : "pod didn't trigger scale-up: ");
	describe_verdict(&text, ctl, verdict);
	is_news = gist_of(text.data) != pod->details->notes.last_told;
	pod->details->notes.last_told = gist_of(text.data);
	if (is_news)
		event_about_pod(ctl->clusters.items[verdict->cluster], pod, pod->details->uid,
				is_served ? "TriggeredScaleUp" : "NotTriggerScaleUp",
				verdict->link_is_broken, text.data);
	if (is_news && logs && !is_served)
		log_info("pod %s/%s: %s", pod->namespace, pod->name, strchr(text.data, ':') + 2);
	buf_free(&text);
	return is_news && !is_served;
}

static void note_pods(struct ctl *ctl, const struct plan *plan)
{
	/* A thousand replicas need not each be told, at every tick, what is wrong with all of them.
	 */
	int tellings_left = 500;
	int logged = 0;

	memset(ctl->counters.pods, 0, sizeof(ctl->counters.pods));
	VEC_EACH(verdict, &plan->pods) {
		struct pod_notes *notes = &verdict->pod->details->notes;
		bool is_explained = verdict->reasons || verdict->link_is_broken ||
				    labels_get(verdict->pod->labels, LABEL_GANG);

		ctl->counters.pods[verdict->outcome]++;
		if (verdict->wants_proof)
			watch_relist(&ctl->clusters.items[verdict->cluster]->watches[KIND_POD]);
		if (!notes->first_seen_ms)
			notes->first_seen_ms = now_ms();
		if (!verdict->fits_existing ||
		    !(verdict->pod->flags & (POD_UNSCHEDULABLE | POD_PROXY))) {
			notes->fits_since_ms = 0;
		} else if (!notes->fits_since_ms) {
			notes->fits_since_ms = now_ms();
			ctl_tick_in(ctl, CHECK_FIT_AGAIN_MS);
		}
		if ((verdict->outcome == POD_ORDERED ||
		     (verdict->outcome == POD_BLOCKED && is_explained)) &&
		    tellings_left-- > 0)
			logged += tell_pod(ctl, verdict, logged < MAX_LOGGED_PODS);
	}
}

static void remove_node(struct ctl *ctl, const struct node_verdict *verdict)
{
	struct machine *machine = verdict->machine;
	struct fleet *fleet = machine->errand->fleet;
	struct err err;

	if (ctl->mode == MODE_DRY_RUN && !machine->errand->told)
		log_info("group %s: dry run: would be removing %s: %s", machine->group->name,
			 machine->node_name, verdict->text);
	machine->errand->told = true;
	if (!cluster_may_act(fleet->cluster))
		return;
	log_info("group %s: removing %s: %s", machine->group->name, machine->node_name,
		 verdict->text);
	event_about_node(fleet->cluster, machine->node_name, "ScaleDown", false, verdict->text);
	/* Otherwise its replacement would be ordered at once, for the same pod and to as little
	 * use. */
	if (machine->futility) {
		err_set(&err, ERR_CONFIG, "%s", machine->futility);
		fleet_back_off(fleet, &err, 0);
	}
	drain_begin(machine, verdict->reason);
}

static void note_node(struct ctl *ctl, const struct node_verdict *verdict)
{
	struct machine *machine = verdict->machine;

	ctl->counters.nodes[verdict->outcome]++;
	if (verdict->outcome != NODE_UNJUDGED)
		xstrset(&machine->futility, verdict->futility);
	if (verdict->has_nowhere_to_go)
		machine->rechecked_ms = now_ms();
	if (verdict->outcome == NODE_KEPT) {
		machine->unneeded_ms = 0;
		machine->errand->told = false;
	} else if (verdict->outcome == NODE_RESCUED) {
		machine_keep(machine, verdict->text, false);
	} else if (verdict->outcome != NODE_UNJUDGED && !machine->unneeded_ms) {
		machine->unneeded_ms = now_ms();
		if (verdict->outcome == NODE_UNNEEDED)
			log_info("group %s: %s is not needed: %s", machine->group->name,
				 machine->node_name, verdict->text);
	}
	if (verdict->outcome == NODE_REMOVED)
		remove_node(ctl, verdict);
}

void act_on_plan(struct ctl *ctl, const struct plan *plan)
{
	VEC_EACH(each, &ctl->fleets) {
		struct fleet *fleet = *each;

		fleet->last_told = fleet->told;
		fleet->told = 0;
		VEC_EACH(machine, &fleet->group->machines) {
			if ((*machine)->set && !fleet->cluster->trouble && fleet->cluster->listed &&
			    (*machine)->state == MACHINE_USABLE &&
			    !strings_have(&plan->open_sets, (*machine)->set))
				xstrset(&(*machine)->set, NULL);
		}
	}
	memset(ctl->counters.nodes, 0, sizeof(ctl->counters.nodes));
	memcpy(ctl->counters.totals, plan->totals, sizeof(plan->totals));
	VEC_EACH(verdict, &plan->nodes)
		note_node(ctl, verdict);
	VEC_EACH(order, &plan->orders)
		place_order(ctl, order);
	VEC_EACH(verdict, &plan->requests)
		chores_set_condition(ctl->clusters.items[verdict->cluster], verdict);
	note_pods(ctl, plan);
}
