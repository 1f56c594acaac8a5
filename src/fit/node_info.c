#include "fit/node_info.h"

#include "base/str.h"

/* No label's value can hold a space. */
#define UNKNOWN_NAME "a new name"

bool pod_walk_step(const struct node_info *node, struct pod_walk *walk)
{
	walk->pod = walk->next_real;
	if (walk->pod)
		walk->next_real = walk->pod->next;
	else if (walk->next_placed < node->placed.count)
		walk->pod = node->placed.items[walk->next_placed++];
	return walk->pod != NULL;
}

bool info_has_pods(const struct node_info *node)
{
	return node->state == INFO_OPEN || node->state == INFO_CLOSED;
}

const char *info_label(const struct node_info *node, const char *key)
{
	const char *value = labels_get(node->is->labels, key);

	if (!value && node->shape && str_eq(key, LABEL_HOSTNAME))
		return info_name(node);
	return value;
}

const char *info_name(const struct node_info *node)
{
	return str_or(node->name, UNKNOWN_NAME);
}
