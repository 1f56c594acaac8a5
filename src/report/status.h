/* status.h - the status file. docs/formats.md describes it. */
#pragma once

#include "report/report.h"

/* The plan is NULL until there is one. Returns when to be called again. */
int64_t status_publish(struct report *report, const struct plan *plan);
