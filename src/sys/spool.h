/* spool.h - whole lines for standard error, kept while it is slow to take them. It never blocks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A pipe takes this much at once, so no line is left torn in one, however the process ends. */
#define SPOOL_LONGEST_LINE 4096

/*
 * Takes a line, with its newline, or returns false. After refusing one it takes no more until all
 * that it holds has been written, and then it calls `on_room`.
 */
bool spool_add(const char *line, size_t length, void (*on_room)(void));
