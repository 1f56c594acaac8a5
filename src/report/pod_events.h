/* pod_events.h - telling waiting pods, and the log, what the plan made of them. */
#pragma once

#include "report/report.h"

/* Each pod is told the same thing once. */
void pod_events_post(const struct fleet *fleet, const struct plan *plan);
