#include "model/priorities.h"

#include <string.h>

#include "base/str.h"
#include "base/yaml.h"

#define MAX_RULES 1000
#define LARGEST_PRIORITY 2000000000

static int add_rule(struct priorities *priorities, int priority, const char *text, struct err *err)
{
	struct pattern *pattern;

	if (!text || priorities->count == MAX_RULES)
		return err_set(err, ERR_CONFIG, "priority %d: expected patterns, %d at most",
			       priority, MAX_RULES);
	pattern = pattern_compile(text, err);
	if (!pattern)
		return -1;
	*VEC_ADD(priorities) = (struct priority_rule){ priority, pattern };
	return 0;
}

static int read_levels(struct priorities *priorities, const struct json *levels, struct err *err)
{
	if (json_type(levels) != JSON_OBJECT)
		return err_set(err, ERR_CONFIG, "expected numbers, each with a list of patterns");
	JSON_EACH(level, levels) {
		int64_t priority;

		if (!str_to_int(json_key(level), &priority) || priority > LARGEST_PRIORITY ||
		    priority < -LARGEST_PRIORITY)
			return err_set(err, ERR_CONFIG,
				       "the priority \"%.40s\" is not a whole number",
				       json_key(level));
		if (json_type(level) != JSON_ARRAY && json_type(level) != JSON_NULL)
			return err_set(err, ERR_CONFIG, "priority %s needs a list of patterns",
				       json_key(level));
		JSON_EACH(item, level) {
			if (add_rule(priorities, (int)priority, json_scalar(item, ""), err) < 0)
				return -1;
		}
	}
	return 0;
}

int priorities_parse(struct priorities *priorities, const char *text, size_t length,
		     struct err *err)
{
	struct arena arena = { 0 };
	const struct json *levels = yaml_parse(&arena, text, length, err);
	struct priorities fresh = { 0 };
	int result = -1;

	if (json_is(levels, "kind", "ConfigMap")) {
		text = json_string(levels, "data.priorities");
		levels = text ? yaml_parse(&arena, text, strlen(text), err) : NULL;
		if (!text)
			err_set(err, ERR_CONFIG, "the ConfigMap has no key \"priorities\"");
	}
	if (levels)
		result = read_levels(&fresh, levels, err);
	arena_free(&arena);
	priorities_free(result == 0 ? priorities : &fresh);
	if (result == 0)
		*priorities = fresh;
	return result;
}

bool priorities_match(const struct priorities *priorities, const char *name, int *priority)
{
	bool matched = false;

	VEC_EACH(rule, priorities) {
		if (pattern_matches(rule->pattern, name)) {
			*priority = MAX(*priority, rule->priority);
			matched = true;
		}
	}
	return matched;
}

void priorities_free(struct priorities *priorities)
{
	VEC_EACH(rule, priorities)
		pattern_free(rule->pattern);
	VEC_FREE(priorities);
}
