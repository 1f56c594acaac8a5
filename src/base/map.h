/* map.h - a hash table from strings to pointers. Keys are borrowed. A zeroed map is empty. */
#pragma once

#include "base/table.h"

struct map {
	struct table entries;
};

void *map_get(const struct map *map, const char *key); /* NULL for a NULL key */
/* The value must not be NULL. Both return the value that was there, or NULL. */
void *map_put(struct map *map, const char *key, void *value);
void *map_remove(struct map *map, const char *key);
/* Each value in turn, then NULL. Start *cursor at 0, and do not change the map meanwhile. */
void *map_next(const struct map *map, size_t *cursor);
void map_free(struct map *map);

#define MAP_EACH(type, item, map)                                                                  \
	for (size_t item##_cursor = 0, item##_once = 1; item##_once; item##_once = 0)              \
		for (type * item; ((item) = map_next(map, &item##_cursor));)
