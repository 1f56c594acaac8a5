#include "base/table.h"

#include <stdlib.h>

#include "base/mem.h"

#define FIRST_ROOM 8

void *table_find(const struct table *table, uint32_t hash, table_match_fn *matches, const void *key)
{
	size_t mask = table->room - 1;

	if (!table->room)
		return NULL;
	for (size_t i = hash & mask; table->slots[i]; i = (i + 1) & mask) {
		if (matches(table->slots[i], key))
			return table->slots[i];
	}
	return NULL;
}

static void place(struct table *table, void *item, table_hash_fn *hash_of)
{
	size_t mask = table->room - 1;
	size_t i = hash_of(item) & mask;

	while (table->slots[i])
		i = (i + 1) & mask;
	table->slots[i] = item;
	table->count++;
}

void table_add(struct table *table, void *item, table_hash_fn *hash_of)
{
	if (table->count * 4 >= table->room * 3) {
		struct table larger = { .room = MAX(table->room * 2, FIRST_ROOM) };

		larger.slots = xcalloc(larger.room, sizeof(void *));
		for (size_t i = 0; i < table->room; i++) {
			if (table->slots[i])
				place(&larger, table->slots[i], hash_of);
		}
		free(table->slots);
		*table = larger;
	}
	place(table, item, hash_of);
}

void table_remove(struct table *table, const void *item, table_hash_fn *hash_of)
{
	size_t mask = table->room - 1;
	size_t gap = hash_of(item) & mask;

	while (table->slots[gap] != item)
		gap = (gap + 1) & mask;
	/* Later items of the run move up, unless that would put them before their own slot. */
	for (size_t i = (gap + 1) & mask; table->slots[i]; i = (i + 1) & mask) {
		size_t displacement = (i - hash_of(table->slots[i])) & mask;

		if (displacement >= ((i - gap) & mask)) {
			table->slots[gap] = table->slots[i];
			gap = i;
		}
	}
	table->slots[gap] = NULL;
	if (--table->count == 0)
		table_free(table);
}

void *table_next(const struct table *table, size_t *cursor)
{
	while (*cursor < table->room) {
		void *item = table->slots[(*cursor)++];

		if (item)
			return item;
	}
	return NULL;
}

void table_free(struct table *table)
{
	free(table->slots);
	*table = (struct table){ 0 };
}
