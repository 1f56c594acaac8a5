/* priorities.h - cluster-autoscaler's priority lists: numbers, each with patterns for groups. */
#pragma once

#include "base/pattern.h"
#include "base/vec.h"

struct priority_rule {
	int priority;
	struct pattern *pattern;
};

struct priorities {
	struct priority_rule *items;
	size_t count, room;
};

/* The bare list, or a whole ConfigMap. On failure `priorities` is left as it was. */
int priorities_parse(struct priorities *priorities, const char *text, size_t length,
		     struct err *err);
/* Raises *priority to the highest that matches the name. Returns whether any does. */
bool priorities_match(const struct priorities *priorities, const char *name, int *priority);
void priorities_free(struct priorities *priorities);
