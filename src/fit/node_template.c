#include "fit/node_template.h"

#include "fit/node_rules.h"

void node_template_init(struct node_template *template, const struct shape *shape,
			const struct snapshot *snapshot)
{
	struct node_info bare = { .is = &template->is, .shape = shape };

	*template = (struct node_template){ .shape = shape };
	node_facts_from_shape(&template->is, shape);
	TABLE_EACH(const struct record, set, &snapshot->records[KIND_DAEMON_SET]) {
		if (fit_node_rules(set->pod->rules, &bare, NULL))
			*VEC_ADD(&template->daemons) = set->pod;
	}
}

void node_template_free(struct node_template *template)
{
	node_facts_free(&template->is);
	VEC_FREE(&template->daemons);
}
