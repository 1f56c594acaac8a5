#include "fit/verdict.h"

#include <stdarg.h>

bool fit_refuse(struct buf *why, const char *format, ...)
{
	va_list args;

	if (why) {
		va_start(args, format);
		buf_vprintf(why, format, args);
		va_end(args);
	}
	return false;
}
