#include "cli/why.h"

#include "cli/once.h"
#include "cli/output.h"
#include "fleet/cluster.h"
#include "fleet/deadline.h"
#include "report/problems.h"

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

	VEC_EACH(cluster, &ctl->fleet.clusters) {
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
			print_group_reasons(&ctl->fleet, verdict);
			continue;
		}
		jw_object(&w, NULL);
		jw_int(&w, "version", 1);
		write_pod_verdict(&w, &ctl->fleet, verdict);
		jw_object_end(&w);
		print_json(&w);
	}
	return pod != NULL;
}

static const char *with_conflict(const char *text, const struct conflict *conflict,
				 struct arena *arena)
{
	if (!conflict || str_has(text, conflict->message))
		return text;
	return arena_printf(arena, "%s; %s; %s", text, conflict->message, conflict->fix);
}

static const char *describe_state(const struct plan *plan, const struct machine *machine,
				  struct arena *arena)
{
	const char *detail = str_or(machine->unreachable, machine->trouble);
	const char *text;

	if (machine_is_coming(machine))
		detail = machine_awaits(machine, arena);
	else if (machine->state == MACHINE_ASLEEP && !detail && !machine->conflict)
		detail = "it is woken when a pod needs it";
	text = arena_printf(arena, "it is %s%s%s",
			    machine_is_leaving(machine) ? "being removed" :
							  machine_status_name(machine),
			    detail ? ": " : "", str_or(detail, ""));
	VEC_EACH(action, &plan->actions) {
		if (action->machine == machine)
			text = arena_printf(arena, "%s; next: %s", text,
					    action_kind_names[action->kind]);
	}
	return text;
}

static void answer_for(const struct question *question, const struct plan *plan,
		       const struct machine *machine, struct arena *arena)
{
	const char *outcome = machine_status_name(machine);
	const char *text = describe_state(plan, machine, arena);

	VEC_EACH(verdict, &plan->nodes) {
		if (verdict->machine != machine)
			continue;
		outcome = node_outcome_names[verdict->outcome];
		text = arena_printf(arena, "%s%s%s", verdict->outcome == NODE_KEPT ? "kept: " : "",
				    verdict->text,
				    verdict->outcome == NODE_REMOVED ? "; it goes now" : "");
	}
	text = with_conflict(text, machine->conflict, arena);
	answer(question, outcome, machine->group->name,
	       with_conflict(text, machine->group->conflict, arena));
}

static bool explain_machine(const struct ctl *ctl, const struct plan *plan, struct arena *arena)
{
	const struct question *question = ctl->user;

	VEC_EACH(group, &ctl->fleet.groups) {
		VEC_EACH(machine, &(*group)->machines) {
			if (str_eq(machine_label(*machine), question->name) &&
			    is_asked_of(question, (*group)->link->cluster)) {
				answer_for(question, plan, *machine, arena);
				return true;
			}
		}
	}
	return false;
}

/* A Node that no machine is known to be may still be the subject of a conflict. */
static const char *describe_stranger(const struct cluster *cluster, const struct node *node,
				     struct arena *arena)
{
	struct conflict_list conflicts = list_conflicts(cluster->fleet, arena);
	const char *text = "it belongs to no group that could be listed, so it is never touched";

	if (node_is(node, NODE_VIRTUAL))
		return "it is a virtual node: it is not capacity, and is never touched";
	VEC_EACH(listed, &conflicts) {
		if (listed->group->link->cluster == cluster &&
		    str_eq(listed->conflict->node_name, node->name))
			text = arena_printf(arena, "%s; %s", text,
					    conflict_sentence(listed, arena));
	}
	return text;
}

static bool explain_stranger(const struct ctl *ctl, struct arena *arena)
{
	const struct question *question = ctl->user;

	VEC_EACH(cluster, &ctl->fleet.clusters) {
		const struct node *node = snapshot_node(&(*cluster)->snapshot, question->name);

		if (!node || !is_asked_of(question, *cluster))
			continue;
		answer(question, "unmanaged", NULL, describe_stranger(*cluster, node, arena));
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
			     explain_machine(ctl, plan, &arena) || explain_stranger(ctl, &arena);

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
