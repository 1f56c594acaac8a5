#include "base/mem.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
	if (!memory) {
		fputs("burstd: out of memory\n", stderr);
		_Exit(1);
	}
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes))
		return checked(NULL);
	return checked(realloc(old, MAX(bytes, 1)));
}

char *xstrdup(const char *text)
{
	return text ? xstrndup(text, strlen(text)) : NULL;
}

char *xstrndup(const char *text, size_t length)
{
	char *copy = xreallocarray(NULL, length + 1, 1);

	memcpy(copy, text, length);
	copy[length] = '\0';
	return copy;
}

void xstrset(char **field, const char *text)
{
	char *copy = xstrdup(text);

	free(*field);
	*field = copy;
}
