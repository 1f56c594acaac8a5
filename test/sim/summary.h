/* summary.h - the sums of many runs, and their failures by rule and by kind of fault. */
#pragma once

#include <stdbool.h>

/* Counts the run that has just ended. */
void summary_add(const char *name);
bool summary_print(void); /* returns whether all passed */
