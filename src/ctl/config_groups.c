/* The [group] and [machine] sections. */
#include <string.h>

#include "base/str.h"
#include "base/units.h"
#include "ctl/config_parts.h"

static struct group_settings *new_group(struct config *config, struct provider *provider,
					const char *name)
{
	struct group_settings *settings = ARENA_NEW(&config->arena, struct group_settings);
	struct group *group = &settings->subject.group;

	settings->subject.provider = provider;
	settings->subject.settings = arena_alloc(&config->arena, 1, provider->type->group_size);
	group->name = group->pool = name;
	group->max = -1;
	group->configured_priority = NO_PRIORITY;
	group->policy = config->settings.group_policy;
	*VEC_ADD_IN(&config->arena, &config->groups) = settings;
	return settings;
}

static void apply_group_keys(struct config *config, const struct conf_section *section,
			     struct group_settings *settings)
{
	struct subject *subject = &settings->subject;
	const struct provider_type *type = subject->provider->type;
	struct conf_table tables[] = {
		{ group_keys, settings },
		{ shape_keys, &subject->group.declared },
		{ group_policy_keys, &subject->group.policy, .inherited = true },
		{ type->makes_pools ? pool_maker_keys : NULL, settings },
		{ type->is_metal ? metal_group_keys : NULL, settings },
		{ type->group_keys, subject->settings },
	};

	conf_apply(&config->conf, section, tables, COUNT(tables));
	subject->group.pool = str_or(subject->group.pool, subject->group.name);
}

static const char *value_of(const struct conf_section *section, const char *key)
{
	return conf_find(section, key) ? conf_find(section, key)->value : NULL;
}

static void read_machine(struct config *config, const struct conf_section *section,
			 struct group_settings *group, enum config_use use)
{
	struct machine_settings *machine = ARENA_NEW(&config->arena, struct machine_settings);
	struct provider *provider = group->subject.provider;
	void *of_provider = arena_alloc(&config->arena, 1, provider->type->machine_size);
	size_t errors = config->conf.errors.count;
	struct conf_table tables[] = {
		{ machine_keys, machine },
		{ shape_keys, &machine->declared },
		{ provider->type->machine_keys, of_provider },
	};
	struct err err;

	if (!provider->type->is_metal) {
		conf_error(&config->conf, conf_line(section, "group"),
			   "group %s is of type %s, which makes its own machines",
			   group->subject.group.name, provider->type->name);
		return;
	}
	*machine = (struct machine_settings){ .name = section->name,
					      .group = group,
					      .of_provider = of_provider };
	*VEC_ADD_IN(&config->arena, &config->machines) = machine;
	conf_apply(&config->conf, section, tables, COUNT(tables));
	if (errors != config->conf.errors.count || provider->mistake ||
	    !provider->type->open_machine ||
	    provider->type->open_machine(provider, of_provider, &err) == 0)
		return;
	if (use == CONFIG_WHOLE)
		conf_error(&config->conf, section->line, "[machine %s]: %s", section->name,
			   err.text);
	provider->mistake = use == CONFIG_WHOLE ? NULL :
						  arena_printf(&config->arena, "machine %s: %s",
							       section->name, err.text);
}

/* Returns how many there are. */
static int read_machines(struct config *config, struct group_settings *group, enum config_use use)
{
	int count = 0;

	VEC_EACH(section, &config->conf.sections) {
		if (section_is(section, "machine") &&
		    str_eq(value_of(section, "group"), group->subject.group.name)) {
			read_machine(config, section, group, use);
			count++;
		}
	}
	return count;
}

/* The pool's name is the same on every run, and is short and plain enough for any provider. */
static void make_sized(struct config *config, const struct conf_section *section,
		       struct group_settings *settings, const char *text)
{
	struct group *group = &settings->subject.group;
	const char *price = strchr(text, '=');
	char *size = str_trim(arena_strndup(&config->arena, text, strcspn(text, "=")));
	uint64_t hash = str_stable_hash(str_stable_hash(1, group->pool), size);
	struct err err;

	if (price && conf_money(&config->conf, price + 1 + strspn(price + 1, " "),
				&group->cost_per_hour, &err) < 0)
		conf_error(&config->conf, conf_line(section, "sizes"), "the cost of %s: %s", size,
			   err.text);
	settings->subject.size = size;
	group->family = group->pool;
	group->name = arena_printf(&config->arena, "%s-%s", group->name, size);
	group->pool = arena_printf(&config->arena, "bd%010llx", (unsigned long long)(hash >> 24));
}

/* A list of sizes becomes one group for each. */
static void split_sizes(struct config *config, const struct conf_section *section,
			struct group_settings *first)
{
	for (size_t i = 1; i < first->sizes.count; i++) {
		struct group_settings *copy =
			new_group(config, first->subject.provider, section->name);

		*copy = *first;
		copy->subject.group.declared = (struct shape){ 0 };
		shape_overlay(&copy->subject.group.declared, &first->subject.group.declared);
		make_sized(config, section, copy, first->sizes.items[i]);
	}
	if (first->sizes.count)
		make_sized(config, section, first, first->sizes.items[0]);
}

static void check_bounds(struct config *config, const struct conf_section *section,
			 struct group *group, int machines)
{
	if (machines && (group->max < 0 || group->max > machines))
		group->max = machines;
	if (group->max < 0 && !conf_find(section, "max"))
		conf_error(&config->conf, section->line,
			   "[group %s] needs max, or [machine] sections", section->name);
	else if (group->max >= 0 && group->min > group->max)
		conf_error(&config->conf, conf_line(section, "min"), "min (%d) is above max (%d)",
			   group->min, group->max);
}

static void check_unique(struct config *config, const struct conf_section *section, size_t index)
{
	const struct subject *subject = &config->groups.items[index]->subject;

	for (size_t i = 0; i < index; i++) {
		const struct subject *other = &config->groups.items[i]->subject;

		if (str_eq(other->group.name, subject->group.name) ||
		    (other->provider == subject->provider && !subject->has_inventory &&
		     str_eq(other->group.pool, subject->group.pool)))
			conf_error(&config->conf, conf_line(section, "pool"),
				   "group %s already has that name or pool", other->group.name);
	}
}

static void read_group(struct config *config, const struct conf_section *section,
		       enum config_use use)
{
	int provider = config_resolve(config, section, "provider", "provider",
				      value_of(section, "provider"));
	int cluster =
		config_resolve(config, section, "cluster", "cluster", value_of(section, "cluster"));
	size_t first = config->groups.count;
	struct group_settings *settings;
	int machines;

	/* Without its provider, the keys that every group has can still be checked. */
	static const struct provider_type no_type = { .name = "unknown",
						      .is_metal = true,
						      .makes_pools = true };
	static struct provider no_provider = { .type = &no_type, .mistake = "unknown" };
	bool has_provider = provider >= 0 && config->providers.items[provider]->type;

	settings =
		new_group(config, has_provider ? config->providers.items[provider] : &no_provider,
			  section->name);
	settings->subject.group.cluster = (size_t)MAX(cluster, 0);
	apply_group_keys(config, section, settings);
	machines = has_provider ? read_machines(config, settings, use) : INT_MAX;
	settings->subject.has_inventory = machines > 0;
	check_bounds(config, section, &settings->subject.group, machines);
	split_sizes(config, section, settings);
	for (size_t i = first; i < config->groups.count && has_provider; i++) {
		struct subject *subject = &config->groups.items[i]->subject;
		struct err err;

		check_unique(config, section, i);
		if (subject->provider->type->open_group(subject, &err) < 0 &&
		    !subject->provider->mistake)
			conf_error(&config->conf, section->line, "[group %s]: %s", section->name,
				   err.text);
	}
}

void config_read_groups(struct config *config, enum config_use use)
{
	bool discovers = false;

	VEC_EACH(section, &config->conf.sections) {
		if (section_is(section, "group"))
			read_group(config, section, use);
		if (!section_is(section, "machine"))
			continue;
		if (conf_find(section, "group"))
			config_resolve(config, section, "group", "group",
				       str_or(value_of(section, "group"), "?"));
		else
			conf_error(&config->conf, section->line, "[machine %s] needs group",
				   section->name);
	}
	VEC_EACH(provider, &config->providers)
		discovers |= (*provider)->discover != NULL;
	if (!config->groups.count && !discovers && !config->conf.errors.count)
		conf_error(&config->conf, 0, "there is no [group], so there is nothing to scale");
}

struct group_settings *config_add_discovered(struct config *config, struct provider *provider,
					     const struct discovered *found, struct err *err)
{
	struct group_settings *settings =
		new_group(config, provider, arena_strdup(&config->arena, found->name));
	struct group *group = &settings->subject.group;

	apply_group_keys(config, &(struct conf_section){ .kind = "group" }, settings);
	settings->subject.is_discovered = true;
	group->min = found->min;
	group->max = found->max;
	for (size_t i = 0; i < config->clusters.count; i++) {
		if (str_eq(config->clusters.items[i].name, provider->discover_cluster))
			group->cluster = i;
	}
	if (provider->type->open_group(&settings->subject, err) == 0)
		return settings;
	config->groups.count--;
	return NULL;
}
