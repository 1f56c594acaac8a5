/* reply_cache.h - replies that several operations of a provider may share for a moment. */
#pragma once

#include "base/json.h"
#include "base/vec.h"
#include "sys/loop.h"

struct cached_reply {
	struct arena arena;
	const char *url;
	const struct json *body;
};

/* Zeroed, it is empty. */
struct reply_cache {
	VEC(struct cached_reply) replies;
	struct timer timer;
};

/* Takes over the arena that the body is in. */
void reply_cache_add(struct reply_cache *cache, const char *url, const struct json *body,
		     struct arena *arena);
const struct cached_reply *reply_cache_find(const struct reply_cache *cache, const char *url);
void reply_cache_clear(struct reply_cache *cache);
