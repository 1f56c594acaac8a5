/*
 * Short cuts round musl, which is made to be small and on which a run would spend half its time.
 * The release build's linker sends the calls here (--wrap); the sanitizer build leaves this out.
 */
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/mem.h"

#define WRAPS(name) __asm__("__wrap_" #name)
#define REAL(name) __asm__("__real_" #name)

#define SMALLEST_BLOCK_BYTES ((size_t)32)
#define CHUNK_BYTES (256 * KIB)
#define LONGEST_SHORT_COPY 512

void *quick_malloc(size_t size) WRAPS(malloc);
void *quick_calloc(size_t count, size_t size) WRAPS(calloc);
void *quick_realloc(void *old, size_t size) WRAPS(realloc);
void quick_free(void *memory) WRAPS(free);
void *quick_memcpy(void *to, const void *from, size_t length) WRAPS(memcpy);
int quick_vsnprintf(char *to, size_t size, const char *format, va_list args) WRAPS(vsnprintf);
void *real_malloc(size_t size) REAL(malloc);
void *real_memcpy(void *to, const void *from, size_t length) REAL(memcpy);
int real_vsnprintf(char *to, size_t size, const char *format, va_list args) REAL(vsnprintf);

/* Its size, this header included, is 2 to the power of `order`. */
struct block {
	_Alignas(max_align_t) struct block *next_free;
	int order;
};

static struct block *free_blocks[64];

static struct block *carve(size_t size)
{
	static char *chunk;
	static size_t left;

	if (size > left) {
		left = MAX(size, CHUNK_BYTES);
		chunk = real_malloc(left);
		if (!chunk)
			abort();
	}
	left -= size;
	return (struct block *)(chunk + left);
}

void *quick_malloc(size_t size)
{
	size_t whole = MAX(size + sizeof(struct block), SMALLEST_BLOCK_BYTES);
	int order = 64 - __builtin_clzll(whole - 1);
	struct block *block = free_blocks[order];

	if (block)
		free_blocks[order] = block->next_free;
	else
		block = carve((size_t)1 << order);
	block->order = order;
	return block + 1;
}

void *quick_calloc(size_t count, size_t size)
{
	return memset(quick_malloc(count * size), 0, count * size);
}

void quick_free(void *memory)
{
	struct block *block;

	if (!memory)
		return;
	block = (struct block *)memory - 1;
	block->next_free = free_blocks[block->order];
	free_blocks[block->order] = block;
}

void *quick_realloc(void *old, size_t size)
{
	size_t room;
	void *memory;

	if (!old)
		return quick_malloc(size);
	room = ((size_t)1 << ((struct block *)old - 1)->order) - sizeof(struct block);
	if (size <= room)
		return old;
	memory = quick_memcpy(quick_malloc(size), old, room);
	quick_free(old);
	return memory;
}

/* Copies of a fixed size become plain loads and stores; the last one may overlap the others. */
void *quick_memcpy(void *to, const void *from, size_t length)
{
	const char *source = from;
	char *target = to;

	if (length > LONGEST_SHORT_COPY)
		return real_memcpy(to, from, length);
	if (length >= 16) {
		for (size_t i = 0; i + 16 < length; i += 16)
			__builtin_memcpy(target + i, source + i, 16);
		__builtin_memcpy(target + length - 16, source + length - 16, 16);
	} else if (length >= 8) {
		__builtin_memcpy(target, source, 8);
		__builtin_memcpy(target + length - 8, source + length - 8, 8);
	} else if (length >= 4) {
		__builtin_memcpy(target, source, 4);
		__builtin_memcpy(target + length - 4, source + length - 4, 4);
	} else if (length) {
		target[0] = source[0];
		target[length / 2] = source[length / 2];
		target[length - 1] = source[length - 1];
	}
	return to;
}

struct sink {
	char *to;
	size_t size, length;
};

static void pour(struct sink *sink, const char *text, size_t length)
{
	if (sink->length < sink->size)
		quick_memcpy(sink->to + sink->length, text, MIN(length, sink->size - sink->length));
	sink->length += length;
}

static void pour_number(struct sink *sink, long long number, int width)
{
	char digits[24];
	char *first = digits + sizeof(digits);
	unsigned long long rest =
		number < 0 ? -(unsigned long long)number : (unsigned long long)number;

	if (number < 0)
		pour(sink, "-", 1);
	for (width -= number < 0; rest || width > 0 || first == digits + sizeof(digits); width--) {
		*--first = (char)('0' + rest % 10);
		rest /= 10;
	}
	pour(sink, first, (size_t)(digits + sizeof(digits) - first));
}

/* Gives the rest of the format, or NULL unless it is one of the few common conversions. */
static const char *convert(struct sink *sink, const char *format, va_list *args)
{
	int width = 0;

	if (format[0] == 's') {
		const char *text = va_arg(*args, const char *);

		if (text)
			pour(sink, text, strlen(text));
		return text ? format + 1 : NULL;
	}
	if (format[0] == '0' && format[1] >= '1' && format[1] <= '9') {
		width = format[1] - '0';
		format += 2;
	}
	if (format[0] == 'd') {
		pour_number(sink, va_arg(*args, int), width);
		return format + 1;
	}
	if ((format[0] == 'l' && format[1] == 'd') || (format[0] == 'z' && format[1] == 'u')) {
		long number = va_arg(*args, long);

		pour_number(sink, number, width);
		return number < 0 && format[0] == 'z' ? NULL : format + 2;
	}
	return NULL;
}

int quick_vsnprintf(char *to, size_t size, const char *format, va_list args)
{
	struct sink sink = { to, size, 0 };
	const char *rest = format;
	va_list copy;

	va_copy(copy, args);
	while (rest && *rest) {
		const char *end = rest;

		while (*end && *end != '%')
			end++;
		pour(&sink, rest, (size_t)(end - rest));
		rest = *end ? convert(&sink, end + 1, &copy) : end;
	}
	va_end(copy);
	if (!rest)
		return real_vsnprintf(to, size, format, args);
	if (size)
		to[MIN(sink.length, size - 1)] = '\0';
	return (int)sink.length;
}
