/* arena.h - many allocations with one lifetime. A zeroed arena is ready for use. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/mem.h"

struct arena {
	struct arena_block *blocks;
};

/* Zeroed, and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);
#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

char *arena_strdup(struct arena *arena, const char *text); /* NULL for NULL */
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list args) PRINTF(2, 0);
/* Frees everything; the arena can be used again. */
void arena_free(struct arena *arena);
