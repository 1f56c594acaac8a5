#include "base/vec.h"

#include <stdlib.h>
#include <string.h>

void *vec_grow(struct arena *arena, void *items, size_t count, size_t *room, size_t size)
{
	if (count == *room) {
		*room = MAX(count * 2, 2);
		if (!arena)
			items = xreallocarray(items, *room, size);
		else if (count)
			items = memcpy(arena_alloc(arena, *room, size), items, count * size);
		else
			items = arena_alloc(arena, *room, size);
	}
	memset((char *)items + count * size, 0, size);
	return items;
}

void vec_remove(void *items, size_t *count, size_t index, size_t size)
{
	char *gap = (char *)items + index * size;

	--*count;
	memmove(gap, gap + size, (*count - index) * size);
}

void *vec_free(void *items, size_t *count, size_t *room)
{
	free(items);
	*count = 0;
	*room = 0;
	return NULL;
}

void vec_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, size, compare);
}
