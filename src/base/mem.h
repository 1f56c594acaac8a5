/* mem.h - heap memory. Inputs are bounded, so running out is fatal and nothing here fails. */
#pragma once

#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define UNUSED __attribute__((unused))
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

void *xcalloc(size_t count, size_t size);
void *xreallocarray(void *old, size_t count, size_t size);
char *xstrdup(const char *text); /* NULL for NULL */
char *xstrndup(const char *text, size_t length);
/* Frees *field and puts a copy of text, which may be NULL or *field itself, in its place. */
void xstrset(char **field, const char *text);
