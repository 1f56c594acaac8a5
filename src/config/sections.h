/* sections.h - how one section of the file refers to another. */
#pragma once

#include "config/settings.h"

bool section_is(const struct conf_section *section, const char *kind);		/* and has a name */
const char *section_value(const struct conf_section *section, const char *key); /* or NULL */
/* The index, among the sections of its kind, of the one that `key` names; or -1, reported. */
int config_resolve(struct config *config, const struct conf_section *section, const char *key,
		   const char *kind, const char *name);
