/* Groups that a provider finds by their tags. */
#include <stdlib.h>

#include "ctl/ctl.h"

#define LOOK_EVERY_REFRESHES 5
#define MAX_GROUPS 1000

struct discovery {
	struct ctl *ctl;
	struct provider *provider;
	struct op *op;
	struct timer timer;
	bool answered;
	char *error;
};

struct fleet *discovery_adopt(struct ctl *ctl, struct provider *provider,
			      const struct discovered *found)
{
	struct group_settings *settings;
	struct err err;

	VEC_EACH(each, &ctl->fleets) {
		struct fleet *fleet = *each;
		bool is_same = fleet->provider == provider &&
			       str_eq_nocase(fleet->group->pool, found->name);

		/* A group that the file lists keeps what the file says. */
		if (is_same || str_eq(fleet->group->name, found->name))
			return is_same && fleet->settings->subject.is_discovered ? fleet : NULL;
	}
	if (!provider->discover || ctl->fleets.count >= MAX_GROUPS)
		return NULL;
	settings = config_add_discovered(ctl->config, provider, found, &err);
	if (!settings) {
		log_warning("provider %s: cannot use %s: %s", provider->name, found->name,
			    err.text);
		return NULL;
	}
	return fleet_new(ctl, settings);
}

static void look(void *user);

static void use_groups(struct discovery *discovery, const struct op *op)
{
	struct ctl *ctl = discovery->ctl;

	VEC_EACH(fleet, &ctl->fleets)
		(*fleet)->retired |= (*fleet)->provider == discovery->provider &&
				     (*fleet)->settings->subject.is_discovered;
	VEC_EACH(found, &op->discovered) {
		size_t before = ctl->fleets.count;
		struct fleet *fleet = discovery_adopt(ctl, discovery->provider, found);

		if (!fleet)
			continue;
		if (ctl->fleets.count > before)
			log_info("group %s: found by its tags, with %d to %d machines", found->name,
				 found->min, found->max);
		fleet->retired = false;
		fleet->group->min = found->min;
		fleet->group->max = found->max;
	}
	/* Its tags are gone, so its machines are no longer ours to touch. */
	for (size_t i = ctl->fleets.count; i-- > 0;) {
		struct fleet *fleet = ctl->fleets.items[i];

		if (fleet->retired) {
			log_info("group %s: no longer has the tags", fleet->group->name);
			VEC_REMOVE(&ctl->fleets, i);
			fleet_free(fleet);
		}
	}
}

static void on_found(void *user, struct op *op, const struct err *err)
{
	struct discovery *discovery = user;
	int64_t refresh_ms = discovery->provider->refresh_ms;

	discovery->op = NULL;
	discovery->answered = true;
	ctl_note_problem(&discovery->error, err ? err->text : NULL, "provider",
			 discovery->provider->name);
	if (!err)
		use_groups(discovery, op);
	timer_start(&discovery->timer,
		    err ? MAX(refresh_ms / 4, op->retry_after_ms) :
			  refresh_ms * LOOK_EVERY_REFRESHES,
		    look, discovery);
	ctl_tick_in(discovery->ctl, 0);
}

static void look(void *user)
{
	struct discovery *discovery = user;

	discovery->op = op_new(discovery->provider, NULL);
	discovery->op->done = on_found;
	discovery->op->user = discovery;
	op_start(discovery->op, discovery->provider->type->discover);
}

void discovery_start(struct ctl *ctl)
{
	VEC_EACH(provider, &ctl->config->providers) {
		struct discovery *discovery;

		if (!(*provider)->discover || (*provider)->mistake)
			continue;
		discovery = xcalloc(1, sizeof(*discovery));
		*discovery = (struct discovery){ .ctl = ctl, .provider = *provider };
		*VEC_ADD(&ctl->discoveries) = discovery;
		look(discovery);
	}
}

void discovery_stop(struct ctl *ctl)
{
	VEC_EACH(discovery, &ctl->discoveries) {
		op_cancel((*discovery)->op);
		timer_stop(&(*discovery)->timer);
		free((*discovery)->error);
		free(*discovery);
	}
	VEC_FREE(&ctl->discoveries);
}

bool discovery_has_answered(const struct ctl *ctl)
{
	VEC_EACH(discovery, &ctl->discoveries) {
		if (!(*discovery)->answered)
			return false;
	}
	return true;
}

void discovery_list_problems(const struct ctl *ctl, struct arena *arena, struct strings *problems)
{
	VEC_EACH(discovery, &ctl->discoveries) {
		if ((*discovery)->error)
			*VEC_ADD_IN(arena, problems) =
				arena_printf(arena, "provider %s: %s", (*discovery)->provider->name,
					     (*discovery)->error);
	}
}
