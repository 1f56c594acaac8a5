/* str.h - small string helpers. The comparisons accept NULL, which equals only NULL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

bool str_eq(const char *a, const char *b);
bool str_eq_nocase(const char *a, const char *b);
bool str_same_host(const char *a, const char *b); /* up to the first dot; never for NULL */
bool str_empty(const char *text);		  /* NULL or "" */
bool str_has(const char *text, const char *part);
bool str_ends(const char *text, const char *suffix);
/* The rest of text after the prefix, or NULL if it starts otherwise. */
const char *str_after(const char *text, const char *prefix);
const char *str_after_nocase(const char *text, const char *prefix);
const char *str_or(const char *text, const char *otherwise); /* otherwise, if text is empty */
const char *str_plural(int64_t count);			     /* "s", or "" for 1 */

char *str_trim(char *text); /* in place */
char *str_lower(char *text);
void str_copy(char *to, size_t size, const char *from); /* cuts short, always terminates */
/* Pieces are trimmed, and empty ones are left out. */
struct strings str_split(struct arena *arena, const char *text, char separator);
const char *str_after_last(const char *text, char separator); /* all of it, if there is none */
bool strings_have(const struct strings *list, const char *text);
bool str_among(const char *text, const char *const *names); /* which end with NULL */

/* The whole text must be a decimal integer that fits. */
bool str_to_int(const char *text, int64_t *value);
/* Exactly `digits` of them (8 at most) at the start of the text; otherwise -1. */
int64_t hex_number(const char *text, int digits);
uint64_t str_hash(const void *bytes, size_t length);
/* FNV-1a, for hashes that are stored or become names: it must never change. */
uint64_t str_stable_hash(uint64_t seed, const char *text);
/* The candidate that the writer of `word` most likely meant; NULL only if there are none. */
const char *str_nearest(const char *word, const struct strings *candidates);
