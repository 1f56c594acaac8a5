#include "config/sections.h"

#include "base/str.h"

bool section_is(const struct conf_section *section, const char *kind)
{
	return section->name && str_eq(section->kind, kind);
}

int config_resolve(struct config *config, const struct conf_section *section, const char *key,
		   const char *kind, const char *name)
{
	const struct conf_entry *entry = conf_find(section, key);
	struct strings names = { 0 };
	int found = -1;

	VEC_EACH(other, &config->conf.sections) {
		if (!str_eq(other->kind, kind) || !other->name)
			continue;
		if (str_eq(other->name, name))
			found = (int)names.count;
		*VEC_ADD_IN(&config->arena, &names) = other->name;
	}
	if (!name && names.count <= 1 && (names.count || str_eq(kind, "cluster")))
		return 0;
	if (found >= 0 || (entry && !entry->value))
		return found;
	if (name && names.count)
		conf_error(&config->conf, conf_line(section, key),
			   "there is no [%s %s]; did you mean %s?", kind, name,
			   str_nearest(name, &names));
	else if (!names.count)
		conf_error(&config->conf, conf_line(section, key), "there is no [%s %s]", kind,
			   str_or(name, "NAME"));
	else
		conf_error(&config->conf, conf_line(section, key),
			   "there are several [%s] sections, so %s must name one", kind, key);
	return -1;
}

const char *section_value(const struct conf_section *section, const char *key)
{
	const struct conf_entry *entry = conf_find(section, key);

	return entry ? entry->value : NULL;
}
