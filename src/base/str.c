#include "base/str.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define LONGEST_COMPARED 64

bool str_eq(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

bool str_eq_nocase(const char *a, const char *b)
{
	return a == b || (a && b && strcasecmp(a, b) == 0);
}

bool str_same_host(const char *a, const char *b)
{
	size_t length = a && b ? strcspn(a, ".") : 0;

	return length && length == strcspn(b, ".") && strncasecmp(a, b, length) == 0;
}

bool str_empty(const char *text)
{
	return !text || !*text;
}

bool str_has(const char *text, const char *part)
{
	return text && strstr(text, part);
}

bool str_ends(const char *text, const char *suffix)
{
	size_t length = strlen(suffix);

	return text && strlen(text) >= length && str_eq(text + strlen(text) - length, suffix);
}

const char *str_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return text && strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

const char *str_after_nocase(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return text && strncasecmp(text, prefix, length) == 0 ? text + length : NULL;
}

const char *str_after_last(const char *text, char separator)
{
	const char *last = text ? strrchr(text, separator) : NULL;

	return last ? last + 1 : text;
}

const char *str_or(const char *text, const char *otherwise)
{
	return str_empty(text) ? otherwise : text;
}

const char *str_plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

char *str_trim(char *text)
{
	size_t length;

	while (isspace((unsigned char)*text))
		text++;
	length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text;
}

char *str_lower(char *text)
{
	for (char *c = text; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return text;
}

void str_copy(char *to, size_t size, const char *from)
{
	size_t length = strnlen(from, size - 1);

	memmove(to, from, length);
	to[length] = '\0';
}

struct strings str_split(struct arena *arena, const char *text, char separator)
{
	struct strings pieces = { 0 };

	while (!str_empty(text)) {
		const char *end = strchrnul(text, separator);
		const char *piece = str_trim(arena_strndup(arena, text, (size_t)(end - text)));

		if (*piece)
			*VEC_ADD_IN(arena, &pieces) = piece;
		text = *end ? end + 1 : end;
	}
	return pieces;
}

bool strings_have(const struct strings *list, const char *text)
{
	VEC_EACH(item, list) {
		if (str_eq(*item, text))
			return true;
	}
	return false;
}

bool str_among(const char *text, const char *const *names)
{
	while (*names && !str_eq(text, *names))
		names++;
	return *names != NULL;
}

bool str_to_int(const char *text, int64_t *value)
{
	int64_t sum = 0;
	int sign;

	if (!text)
		return false;
	sign = *text == '-' ? -1 : 1;
	text += *text == '-' || *text == '+';
	do {
		if (!isdigit((unsigned char)*text) || __builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, sign * (*text - '0'), &sum))
			return false;
	} while (*++text);
	*value = sum;
	return true;
}

static int hex_digit(char c)
{
	if (!isxdigit((unsigned char)c))
		return -1;
	return c <= '9' ? c - '0' : tolower((unsigned char)c) - 'a' + 10;
}

int64_t hex_number(const char *text, int digits)
{
	int64_t value = 0;

	for (int i = 0; i < digits; i++) {
		if (hex_digit(text[i]) < 0)
			return -1;
		value = value * 16 + hex_digit(text[i]);
	}
	return value;
}

uint64_t str_hash(const void *bytes, size_t length)
{
	const uint64_t multiplier = 0x9e3779b97f4a7c15;
	const unsigned char *at = bytes;
	uint64_t hash = length;
	uint64_t word;

	for (; length >= sizeof(word); length -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = (hash ^ word) * multiplier;
		hash ^= hash >> 32;
	}
	for (word = 0; length; length--)
		word = word << 8 | *at++;
	hash = (hash ^ word) * multiplier;
	hash = (hash ^ hash >> 32) * multiplier;
	return hash ^ hash >> 29;
}

uint64_t str_stable_hash(uint64_t seed, const char *text)
{
	do
		seed = (seed ^ (unsigned char)*text) * 0x100000001b3;
	while (*text++);
	return seed;
}

static size_t edit_distance(const char *a, const char *b)
{
	size_t row[LONGEST_COMPARED + 1];
	size_t width = strnlen(b, LONGEST_COMPARED);

	for (size_t j = 0; j <= width; j++)
		row[j] = j;
	for (size_t i = 0; a[i] && i < LONGEST_COMPARED; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= width; j++) {
			size_t replaced = diagonal + (a[i] != b[j - 1]);

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[width];
}

const char *str_nearest(const char *word, const struct strings *candidates)
{
	const char *best = NULL;
	size_t best_distance = SIZE_MAX;

	VEC_EACH(candidate, candidates) {
		size_t distance = edit_distance(word, *candidate);

		/* "unneeded-time" is a long way from its full name, and plainly means it. */
		if (strlen(word) > 2 && (strstr(*candidate, word) || strstr(word, *candidate)))
			distance = 1 + distance / 4;
		if (distance < best_distance) {
			best = *candidate;
			best_distance = distance;
		}
	}
	return best;
}
