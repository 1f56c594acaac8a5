#include "base/err.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct err *err_fill(struct err *err, enum err_kind kind, const char *format, ...)
{
	/* An argument may be the error's own text. */
	char text[sizeof(err->text)] = "";
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	err->kind = kind;
	memcpy(err->text, text, sizeof(text));
	return err;
}

struct err *err_prefix(struct err *err, const char *format, ...)
{
	char prefix[sizeof(err->text) / 2];
	va_list args;

	va_start(args, format);
	vsnprintf(prefix, sizeof(prefix), format, args);
	va_end(args);
	return err_fill(err, err->kind, "%s: %s", prefix, err->text);
}

const char *err_kind_name(enum err_kind kind)
{
	static const char *const names[] = {
		[ERR_NONE] = "none",	       [ERR_RETRY] = "retry",	  [ERR_UNSURE] = "unsure",
		[ERR_THROTTLED] = "throttled", [ERR_QUOTA] = "quota",	  [ERR_STOCK] = "stock",
		[ERR_AUTH] = "auth",	       [ERR_CONFIG] = "config",	  [ERR_STALE] = "stale",
		[ERR_NOT_FOUND] = "not-found", [ERR_INVALID] = "invalid", [ERR_TIMEOUT] = "timeout",
	};

	return names[kind];
}
