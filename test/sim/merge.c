#include "merge.h"

#include <string.h>

#include "base/json_write.h"
#include "base/str.h"
#include "journal.h"

bool merge_mentions(const struct json *patch, const char *key)
{
	JSON_EACH(member, patch) {
		if (str_eq(json_key(member), key))
			return true;
	}
	return false;
}

static void write_merged(struct json_writer *w, const char *key, const struct json *old,
			 const struct json *patch)
{
	if (json_type(patch) != JSON_OBJECT) {
		jw_copy(w, key, patch);
		return;
	}
	jw_object(w, key);
	JSON_EACH(member, json_type(old) == JSON_OBJECT ? old : NULL) {
		if (!merge_mentions(patch, json_key(member)))
			jw_copy(w, json_key(member), member);
	}
	JSON_EACH(member, patch) {
		if (json_type(member) != JSON_NULL)
			write_merged(w, json_key(member), json_member(old, json_key(member)),
				     member);
	}
	jw_object_end(w);
}

void merge_patch(char *text, size_t size, const struct json *patch)
{
	struct json_writer w = { 0 };
	struct arena arena = { 0 };
	struct err err;

	if (json_type(patch) != JSON_OBJECT)
		return;
	write_merged(&w, NULL, *text ? json_parse(&arena, text, strlen(text), &err) : NULL, patch);
	if (w.out.length >= size)
		violation(RULE_ROOM, "no room for %.200s", w.out.data);
	str_copy(text, size, str_eq(w.out.data, "{}") ? "" : w.out.data);
	buf_free(&w.out);
	arena_free(&arena);
}
