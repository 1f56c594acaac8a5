/*
 * err.h - an error is a kind for the code and a sentence for the user. Set it at the cause,
 * prefix it on the way up, and log it once where it is handled.
 */
#pragma once

#include "base/mem.h"

enum err_kind {
	ERR_NONE,
	ERR_RETRY,     /* nothing was changed, and trying later may work */
	ERR_UNSURE,    /* a write got no clear answer: it may have worked */
	ERR_THROTTLED, /* refused by a rate limit; nothing was changed */
	ERR_QUOTA,     /* the account may have no more */
	ERR_STOCK,     /* the provider has no more */
	ERR_AUTH,      /* credentials or permissions */
	ERR_CONFIG,    /* a person must change something */
	ERR_STALE,     /* what the request assumed no longer holds; look again */
	ERR_TIMEOUT,   /* it was taken on, and never came */
	ERR_NOT_FOUND,
	ERR_INVALID, /* malformed input, or input past a limit */
};

struct err {
	enum err_kind kind;
	char text[512];
};

/* Both return -1. err_wrap puts "prefix: " before the text and keeps the kind. */
#define err_set(...) err_failure(err_fill(__VA_ARGS__))
#define err_wrap(...) err_failure(err_prefix(__VA_ARGS__))

struct err *err_fill(struct err *err, enum err_kind kind, const char *format, ...) PRINTF(3, 4);
struct err *err_prefix(struct err *err, const char *format, ...) PRINTF(2, 3);

/* In sight of the compiler and the linter, which then know that a failure is one. */
static inline int err_failure(const struct err *err UNUSED)
{
	return -1;
}

const char *err_kind_name(enum err_kind kind); /* "retry", "unsure", "quota", ... */
