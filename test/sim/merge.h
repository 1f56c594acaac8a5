/* merge.h - JSON merge patches (RFC 7386). */
#pragma once

#include "base/json.h"

/* A null deletes, so it must be told from a key that is not there. */
bool merge_mentions(const struct json *patch, const char *key);
/* Patches the text of an object, in which "" stands for {}. */
void merge_patch(char *text, size_t size, const struct json *patch);
