#include "fleet/discovery.h"

#include <stdlib.h>

#include "config/groups.h"
#include "fleet/groups.h"

#define LOOK_EVERY_REFRESHES 5
#define MAX_GROUPS 1000

struct discovery {
	struct fleet *fleet;
	struct provider *provider;
	struct op *op;
	struct timer timer;
	bool answered;
	char *error;
};

static void look(void *user);

static void adopt(struct discovery *discovery, const struct discovered *found)
{
	struct fleet *fleet = discovery->fleet;
	struct provider *provider = discovery->provider;
	struct group *orphan = NULL;
	struct group_config *config;
	struct err err;

	VEC_EACH(each, &fleet->groups) {
		struct group *group = *each;
		bool has_pool = str_eq_nocase(group->settings->pool, found->name);

		config = group->link->config;
		if (group->settings->is_orphan) {
			if (has_pool && str_eq(config->type_name, provider->type->name))
				orphan = group;
			continue;
		}
		has_pool &= group->link->provider == provider;
		/* The bounds are the provider's to give, unless the file lists the group. */
		if (has_pool && config->subject.is_discovered) {
			config->subject.group.min = found->min;
			config->subject.group.max = found->max;
		}
		if (has_pool || str_eq(group->name, found->name))
			return;
	}
	if (fleet->groups.count >= MAX_GROUPS)
		return;
	config = config_discovered_group(fleet->config, provider, found->name,
					 (struct range){ found->min, found->max }, &err);
	if (!config) {
		log_warning("provider %s: cannot use %s: %s", provider->name, found->name,
			    err.text);
		return;
	}
	log_info("group %s: found by its tags, with %d to %d machines", found->name, found->min,
		 found->max);
	if (orphan && orphan->settings->style == config->subject.group.style)
		group_bind(orphan, config);
	else
		group_new(fleet, config);
}

static bool has_tags(const struct group *group, const struct op *op)
{
	VEC_EACH(found, &op->discovered) {
		if (str_eq_nocase(group->settings->pool, found->name))
			return true;
	}
	return false;
}

static void use_groups(struct discovery *discovery, const struct op *op)
{
	VEC_EACH(found, &op->discovered)
		adopt(discovery, found);
	VEC_EACH(each, &discovery->fleet->groups) {
		struct group *group = *each;
		const struct provider_group *subject = &group->link->config->subject;

		if (subject->provider == discovery->provider && subject->is_discovered &&
		    !group->settings->is_orphan && !has_tags(group, op)) {
			log_info("group %s: no longer has the tags", group->name);
			group_orphan(group);
		}
	}
}

static void on_found(void *user, struct op *op, const struct err *err)
{
	struct discovery *discovery = user;
	int64_t refresh_ms = discovery->provider->refresh_ms;

	discovery->op = NULL;
	discovery->answered = true;
	note_problem(&discovery->error, err ? err->text : NULL, "provider",
		     discovery->provider->name);
	if (!err)
		use_groups(discovery, op);
	timer_start(&discovery->timer,
		    err ? MAX(refresh_ms / 4, op->retry_after_ms) :
			  refresh_ms * LOOK_EVERY_REFRESHES,
		    look, discovery);
	tick_soon(&discovery->fleet->ticker);
}

static void look(void *user)
{
	struct discovery *discovery = user;

	discovery->op = op_new(discovery->provider, NULL);
	discovery->op->done = on_found;
	discovery->op->user = discovery;
	op_start(discovery->op, discovery->provider->type->discover);
}

void discovery_start(struct fleet *fleet)
{
	VEC_EACH(provider, &fleet->config->providers) {
		struct discovery *discovery;

		if (!(*provider)->discover || (*provider)->mistake)
			continue;
		discovery = xcalloc(1, sizeof(*discovery));
		*discovery = (struct discovery){ .fleet = fleet, .provider = *provider };
		*VEC_ADD(&fleet->discoveries) = discovery;
		look(discovery);
	}
}

void discovery_stop(struct fleet *fleet)
{
	VEC_EACH(discovery, &fleet->discoveries) {
		op_cancel((*discovery)->op);
		timer_stop(&(*discovery)->timer);
		free((*discovery)->error);
		free(*discovery);
	}
	VEC_FREE(&fleet->discoveries);
}

bool discovery_has_answered(const struct fleet *fleet)
{
	VEC_EACH(discovery, &fleet->discoveries) {
		if (!(*discovery)->answered)
			return false;
	}
	return true;
}

void discovery_list_problems(const struct fleet *fleet, struct arena *arena,
			     struct strings *problems)
{
	VEC_EACH(discovery, &fleet->discoveries) {
		if ((*discovery)->error)
			*VEC_ADD_IN(arena, problems) =
				arena_printf(arena, "provider %s: %s", (*discovery)->provider->name,
					     (*discovery)->error);
	}
}
