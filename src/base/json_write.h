/*
 * json_write.h - writing JSON. A zeroed writer is ready; the text is in `out`, which the caller
 * frees. `key` names a member of an object, and is NULL anywhere else.
 */
#pragma once

#include "base/json.h"

struct json_writer {
	struct buf out;
	bool pretty; /* indent, and end with a newline */
	int depth;
	bool needs_comma;
};

void jw_object(struct json_writer *w, const char *key);
void jw_object_end(struct json_writer *w);
void jw_array(struct json_writer *w, const char *key);
void jw_array_end(struct json_writer *w);
void jw_end(struct json_writer *w); /* closes all that is open, which must be objects */

void jw_string(struct json_writer *w, const char *key, const char *text);   /* null for NULL */
void jw_optional(struct json_writer *w, const char *key, const char *text); /* nothing if empty */
void jw_printf(struct json_writer *w, const char *key, const char *format, ...) PRINTF(3, 4);
void jw_int(struct json_writer *w, const char *key, int64_t value);
void jw_bool(struct json_writer *w, const char *key, bool value);
void jw_copy(struct json_writer *w, const char *key, const struct json *value); /* null for NULL */
void jw_strings(struct json_writer *w, const char *key, const struct strings *list);
/* Both copy members into the object being written. The keys end with NULL. */
void jw_copy_only(struct json_writer *w, const struct json *object, const char *const *keys);
void jw_copy_except(struct json_writer *w, const struct json *object, const char *const *keys);
