/* report.h - what the reports share: the fleet, which they only read, and the last plan's figures.
 */
#pragma once

#include "fleet/fleet.h"
#include "plan/result.h"

struct report {
	const struct fleet *fleet;

	int64_t plans, plan_time_ms, planned_ms;
	int64_t pods[POD_OUTCOME_COUNT], totals[TOTAL_COUNT];
	struct arena arena;
	struct strings plan_problems;

	uint64_t status_hash;
	int64_t status_written_ms;
	char *status_error;
};

void report_note_plan(struct report *report, const struct plan *plan, int64_t began_ms);
void report_free(struct report *report);
/* The pod's verdict and each group's reason, on one line. */
void describe_verdict(struct buf *out, const struct fleet *fleet,
		      const struct pod_verdict *verdict);
