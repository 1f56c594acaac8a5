#include "report/report.h"

#include <stdlib.h>
#include <string.h>

void report_note_plan(struct report *report, const struct plan *plan, int64_t began_ms)
{
	report->plans++;
	report->planned_ms = now_ms();
	report->plan_time_ms += report->planned_ms - began_ms;
	memcpy(report->totals, plan->totals, sizeof(plan->totals));
	memset(report->pods, 0, sizeof(report->pods));
	VEC_EACH(verdict, &plan->pods)
		report->pods[verdict->outcome]++;
	arena_free(&report->arena);
	report->plan_problems = (struct strings){ 0 };
	VEC_EACH(problem, &plan->problems)
		*VEC_ADD_IN(&report->arena, &report->plan_problems) =
			arena_strdup(&report->arena, *problem);
}

void report_free(struct report *report)
{
	arena_free(&report->arena);
	free(report->status_error);
}

void describe_verdict(struct buf *out, const struct fleet *fleet, const struct pod_verdict *verdict)
{
	buf_puts(out, verdict->text);
	for (size_t i = 0; verdict->reasons && i < fleet->groups.count; i++)
		buf_printf(out, "%s%s: %s", i ? "; " : ": ", fleet->groups.items[i]->name,
			   verdict->reasons[i]);
}
