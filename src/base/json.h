/*
 * json.h - reading JSON. Every accessor takes NULL, and treats a missing value, a null and a
 * value of another type alike, so that paths need no checks on the way down.
 *
 * A path is keys joined by dots ("spec.nodeName"); "" is the value itself. Use json_member for a
 * key that may hold a dot.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/vec.h"

#define JSON_MAX_DEPTH 200

enum json_type {
	JSON_NULL,
	JSON_BOOL,
	JSON_NUMBER,
	JSON_STRING,
	JSON_ARRAY,
	JSON_OBJECT,
};

struct json;

/* The result lives in the arena; the text is only borrowed for the call. NULL on error. */
const struct json *json_parse(struct arena *arena, const char *text, size_t length,
			      struct err *err);

enum json_type json_type(const struct json *value);
const struct json *json_get(const struct json *value, const char *path);
const struct json *json_member(const struct json *object, const char *key);
const struct json *json_member_nocase(const struct json *object, const char *key);

const char *json_string(const struct json *value, const char *path); /* decoded, or NULL */
/* A string, or a number or boolean as it was written; otherwise NULL. */
const char *json_scalar(const struct json *value, const char *path);
bool json_is(const struct json *value, const char *path, const char *text);
/* An integer, also one written as a string. */
int64_t json_int(const struct json *value, const char *path, int64_t otherwise);
bool json_bool(const struct json *value, const char *path, bool otherwise);
int64_t json_date(const struct json *value, const char *path); /* ms since 1970, or 0 */
bool json_is_number(const char *text);

/* The first element whose string at `path` is `text`. */
const struct json *json_find(const struct json *array, const char *path, const char *text);
struct strings json_strings(struct arena *arena, const struct json *array); /* copies */

/* The elements of an array, or the values of an object. */
size_t json_count(const struct json *container);
const struct json *json_first(const struct json *container);
const struct json *json_next(const struct json *item);
const char *json_key(const struct json *item); /* NULL in an array */
#define JSON_EACH(item, container)                                                                 \
	for (const struct json *item = json_first(container); item; item = json_next(item))
