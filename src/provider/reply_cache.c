#include "provider/reply_cache.h"

#include "base/str.h"
#include "base/units.h"

#define SHARED_FOR_MS (SECOND_MS / 2)

void reply_cache_clear(struct reply_cache *cache)
{
	VEC_EACH(reply, &cache->replies)
		arena_free(&reply->arena);
	VEC_FREE(&cache->replies);
	timer_stop(&cache->timer);
}

static void on_expired(void *cache)
{
	reply_cache_clear(cache);
}

void reply_cache_add(struct reply_cache *cache, const char *url, const struct json *body,
		     struct arena *arena)
{
	struct cached_reply *reply = VEC_ADD(&cache->replies);

	reply->url = arena_strdup(arena, url);
	reply->body = body;
	reply->arena = *arena;
	*arena = (struct arena){ 0 };
	timer_hasten(&cache->timer, SHARED_FOR_MS, on_expired, cache);
}

const struct cached_reply *reply_cache_find(const struct reply_cache *cache, const char *url)
{
	VEC_EACH(reply, &cache->replies) {
		if (str_eq(reply->url, url))
			return reply;
	}
	return NULL;
}
