#include "base/map.h"

#include <stdlib.h>
#include <string.h>

#include "base/str.h"

struct entry {
	const char *key;
	void *value;
	uint32_t hash;
};

static uint32_t hash_of(const void *item)
{
	return ((const struct entry *)item)->hash;
}

static bool matches(const void *item, const void *key)
{
	const struct entry *entry = item;
	const struct entry *wanted = key;

	return entry->hash == wanted->hash && str_eq(entry->key, wanted->key);
}

static struct entry entry_for(const char *key, void *value)
{
	return (struct entry){ key, value, (uint32_t)str_hash(key, strlen(key)) };
}

static struct entry *find(const struct map *map, const char *key)
{
	struct entry wanted = entry_for(key, NULL);

	return table_find(&map->entries, wanted.hash, matches, &wanted);
}

void *map_get(const struct map *map, const char *key)
{
	const struct entry *entry = key ? find(map, key) : NULL;

	return entry ? entry->value : NULL;
}

void *map_put(struct map *map, const char *key, void *value)
{
	void *old = map_remove(map, key);
	struct entry *entry = xcalloc(1, sizeof(*entry));

	*entry = entry_for(key, value);
	table_add(&map->entries, entry, hash_of);
	return old;
}

void *map_remove(struct map *map, const char *key)
{
	struct entry *entry = find(map, key);
	void *value;

	if (!entry)
		return NULL;
	value = entry->value;
	table_remove(&map->entries, entry, hash_of);
	free(entry);
	return value;
}

void *map_next(const struct map *map, size_t *cursor)
{
	const struct entry *entry = table_next(&map->entries, cursor);

	return entry ? entry->value : NULL;
}

void map_free(struct map *map)
{
	struct entry *entry;

	for (size_t cursor = 0; (entry = table_next(&map->entries, &cursor));)
		free(entry);
	table_free(&map->entries);
}
