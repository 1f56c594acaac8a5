/* burstd why */
#include "cli/cli.h"

struct question {
	const struct arguments *arguments;
	const char *namespace; /* NULL for a node */
	const char *name;
	int status;
};

static bool is_asked_of(const struct question *question, const struct cluster *cluster)
{
	return !question->arguments->cluster ||
	       str_eq(question->arguments->cluster, cluster->settings->name);
}

/* Where several clusters have a pod of that name, the one that waits is meant. */
static const struct pod *find_pod(struct ctl *ctl)
{
	const struct question *question = ctl->user;
	const struct pod *found = NULL;

	VEC_EACH(cluster, &ctl->clusters) {
		const struct pod *pod = question->namespace && is_asked_of(question, *cluster) ?
						snapshot_pod(&(*cluster)->snapshot,
							     question->namespace, question->name) :
						NULL;

		if (pod && (!found || (found->node && !pod->node)))
			found = pod;
	}
	return found;
}

static void answer(const struct question *question, const char *outcome, const char *group,
		   const char *reason)
{
	struct json_writer w = { .pretty = true };

	if (!question->arguments->json) {
		print_line("%s/%s%s%s%s: %s", str_or(question->namespace, "node"), question->name,
			   group ? " (group " : "", str_or(group, ""), group ? ")" : "", reason);
		return;
	}
	jw_object(&w, NULL);
	jw_int(&w, "version", 1);
	if (question->namespace)
		jw_printf(&w, "pod", "%s/%s", question->namespace, question->name);
	else
		jw_string(&w, "node", question->name);
	jw_optional(&w, "group", group);
	jw_string(&w, "outcome", outcome);
	jw_string(&w, "reason", reason);
	jw_object_end(&w);
	print_json(&w);
}

static bool explain_pod(struct ctl *ctl, const struct plan *plan, struct arena *arena)
{
	const struct question *question = ctl->user;
	const struct pod *pod = find_pod(ctl);
	struct json_writer w = { .pretty = true };

	if (pod && pod->node)
		answer(question, "scheduled", NULL,
		       arena_printf(arena, "it is on node %s", pod->node->name));
	VEC_EACH(verdict, &plan->pods) {
		if (verdict->pod != pod)
			continue;
		if (!question->arguments->json) {
			answer(question, NULL, NULL, verdict->text);
			print_group_reasons(ctl, verdict);
			continue;
		}
		jw_object(&w, NULL);
		jw_int(&w, "version", 1);
		write_pod_verdict(&w, ctl, verdict);
		jw_object_end(&w);
		print_json(&w);
	}
	return pod != NULL;
}

static const char *describe_machine(const struct ctl *ctl, const struct machine *machine,
				    struct arena *arena)
{
	const char *detail = str_or(machine->unreachable, machine->trouble);

	if (machine_is_coming(machine))
		detail = node_awaits(machine->node, machine_shape(machine),
				     &ctl->settings->policy.taints, arena);
	else if (machine->state == MACHINE_ASLEEP && !detail)
		detail = "it is woken when a pod needs it";
	return arena_printf(arena, "it is %s%s%s",
			    machine->state == MACHINE_REMOVING ?
				    "being removed" :
				    machine_state_names[machine->state],
			    detail ? ": " : "", str_or(detail, ""));
}

static bool explain_machine(const struct ctl *ctl, const struct plan *plan, struct arena *arena)
{
	const struct question *question = ctl->user;

	VEC_EACH(verdict, &plan->nodes) {
		const struct machine *machine = verdict->machine;
		const char *lead = verdict->outcome == NODE_KEPT ? "kept: " : "";

		if (str_eq(machine->node_name, question->name) &&
		    is_asked_of(question, machine->errand->fleet->cluster)) {
			answer(question, node_outcome_names[verdict->outcome], machine->group->name,
			       arena_printf(arena, "%s%s%s", lead, verdict->text,
					    verdict->outcome == NODE_REMOVED ? "; it goes now" :
									       ""));
			return true;
		}
	}
	VEC_EACH(fleet, &ctl->fleets) {
		VEC_EACH(machine, &(*fleet)->group->machines) {
			if (str_eq(machine_label(*machine), question->name) &&
			    is_asked_of(question, (*fleet)->cluster)) {
				answer(question, machine_state_names[(*machine)->state],
				       (*fleet)->group->name,
				       describe_machine(ctl, *machine, arena));
				return true;
			}
		}
	}
	return false;
}

static bool explain_stranger(const struct ctl *ctl)
{
	const struct question *question = ctl->user;

	VEC_EACH(cluster, &ctl->clusters) {
		const struct node *node = snapshot_node(&(*cluster)->snapshot, question->name);

		if (!node || !is_asked_of(question, *cluster))
			continue;
		answer(question, "unmanaged", NULL,
		       node_is(node, NODE_VIRTUAL) ?
			       "it is a virtual node: it is not capacity, and is never touched" :
			       "it belongs to no group that could be listed, so it is never touched");
		return true;
	}
	return false;
}

static void show(struct ctl *ctl, const struct plan *plan)
{
	struct question *question = ctl->user;
	struct arena arena = { 0 };
	bool found = question->namespace ?
			     explain_pod(ctl, plan, &arena) :
			     explain_machine(ctl, plan, &arena) || explain_stranger(ctl);

	if (!found) {
		log_error("found no %s %s%s", question->namespace ? "pod" : "node",
			  question->namespace ? question->arguments->operand : question->name,
			  question->namespace ? " that is waiting or running" : "");
		question->status = EXIT_FAILED;
	}
	arena_free(&arena);
}

int command_why(const struct arguments *arguments)
{
	struct arena arena = { 0 };
	struct strings parts = str_split(&arena, arguments->operand, '/');
	struct question question = { .arguments = arguments };
	struct ctl ctl = { .find_explained = find_pod, .show = show, .user = &question };
	int status = EXIT_MISUSE;

	if (parts.count == 2) {
		question.namespace =
			str_among(parts.items[0], NAMES("node", "nodes")) ? NULL : parts.items[0];
		question.name = parts.items[1];
		status = plan_once(&ctl, arguments);
	} else {
		log_error("why needs NAMESPACE/POD or node/NAME, such as default/%s",
			  arguments->operand);
	}
	arena_free(&arena);
	return status ? status : question.status;
}
