/*
 * json_stream.h - reads JSON of any length in bounded memory, one item at a time.
 *
 * With `array_key`, the input is one object and the items are the elements of that member
 * ("items" in a Kubernetes list); what surrounds them is the envelope. Without it, the input is
 * a sequence of values (a watch), each an item.
 */
#pragma once

#include "base/json.h"

struct json_stream_options {
	const char *array_key;
	const char *drop_key;  /* members of this name are dropped unread: "managedFields" */
	size_t max_item_bytes; /* after dropping */
	/* The item is freed on return. */
	void (*on_item)(void *user, const struct json *item);
	/*
	 * An item too large, too deep or malformed inside; the stream goes on after it. `start`
	 * is its first bytes, in which the caller may find a name. If NULL, the stream fails.
	 */
	void (*on_bad_item)(void *user, const char *start, size_t length, const struct err *err);
	void *user;
};

struct json_stream *json_stream_new(const struct json_stream_options *options);
int json_stream_feed(struct json_stream *stream, const char *bytes, size_t length, struct err *err);
/*
 * Fails if the input stopped short. With `array_key`, *envelope is the outer object with that
 * array emptied, valid until the stream is freed. `envelope` may be NULL.
 */
int json_stream_end(struct json_stream *stream, const struct json **envelope, struct err *err);
void json_stream_free(struct json_stream *stream);
