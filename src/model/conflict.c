#include "model/conflict.h"

#include <stdlib.h>

#include "base/str.h"

const char *const conflict_kind_names[] = {
	"off", "missing", "smaller", "unmatched", "elsewhere", "lingering", "foreign", "orphaned",
};

static bool says_the_same(const struct conflict *a, const struct conflict *b)
{
	return str_eq(a->message, b->message) && str_eq(a->fix, b->fix);
}

bool conflict_set(struct conflict **conflict, const struct conflict *found)
{
	struct conflict *old = *conflict;

	if (old && found ? says_the_same(old, found) : old == found)
		return false;
	*conflict = NULL;
	if (found) {
		*conflict = xcalloc(1, sizeof(**conflict));
		**conflict = (struct conflict){ .kind = found->kind,
						.message = xstrdup(found->message),
						.fix = xstrdup(found->fix),
						.node_name = xstrdup(found->node_name) };
	}
	if (old) {
		free((char *)old->message);
		free((char *)old->fix);
		free((char *)old->node_name);
		free(old);
	}
	return true;
}
