/*
 * table.h - the hash table under maps, interned values and the pod index. It holds pointers, and
 * leaves keys to its user: a slot costs one word. A zeroed table is empty.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table {
	void **slots;
	size_t count, room;
};

typedef uint32_t table_hash_fn(const void *item);
typedef bool table_match_fn(const void *item, const void *key);

void *table_find(const struct table *table, uint32_t hash, table_match_fn *matches,
		 const void *key);
void table_add(struct table *table, void *item, table_hash_fn *hash_of);
/* The item must be in the table. */
void table_remove(struct table *table, const void *item, table_hash_fn *hash_of);
/* Each item in turn, then NULL. Start *cursor at 0, and do not change the table meanwhile. */
void *table_next(const struct table *table, size_t *cursor);
void table_free(struct table *table);

#define TABLE_EACH(type, item, table)                                                              \
	for (size_t item##_cursor = 0, item##_once = 1; item##_once; item##_once = 0)              \
		for (type * item; ((item) = table_next(table, &item##_cursor));)
