#include "report/headcount.h"

#include "fleet/cluster.h"

void headcount_group(struct headcount *count, const struct group *group)
{
	VEC_EACH(each, &group->machines) {
		const struct machine *machine = *each;

		count->coming += machine_is_coming(machine);
		if (machine->state == MACHINE_USABLE) {
			count->unneeded += machine->usable.unneeded_ms != 0;
			*(machine->unready_ms ? &count->unready : &count->ready) += 1;
		} else if (machine_is_coming(machine)) {
			*(machine->node_name ? &count->not_started : &count->unregistered) += 1;
		} else if (machine->state == MACHINE_FAILED) {
			count->long_unregistered++;
		} else if (machine->state == MACHINE_ASLEEP) {
			count->suspended++;
		} else if (machine->state == MACHINE_DRAINING || machine_is_leaving(machine)) {
			count->being_deleted++;
		}
	}
}

void headcount_all(struct headcount *count, const struct fleet *fleet)
{
	VEC_EACH(group, &fleet->groups)
		headcount_group(count, *group);
	VEC_EACH(cluster, &fleet->clusters) {
		MAP_EACH(const struct node, node, &(*cluster)->snapshot.nodes) {
			if (!node->exists || node->machine || node_is(node, NODE_VIRTUAL))
				continue;
			if (node_is(node, NODE_SUSPENDED))
				count->suspended++;
			else
				*(node_is(node, NODE_READY) ? &count->ready : &count->unready) += 1;
		}
	}
}
