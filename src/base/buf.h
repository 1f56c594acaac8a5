/* buf.h - growable bytes, always followed by a NUL. A zeroed buffer is empty. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

struct buf {
	char *data; /* NULL until something is added */
	size_t length, room;
};

void buf_add(struct buf *buf, const void *bytes, size_t length);
void buf_puts(struct buf *buf, const char *text);
void buf_putc(struct buf *buf, char c);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list args) PRINTF(2, 0);
/* Starts the next item of a list: adds the separator unless the buffer is empty. */
void buf_separate(struct buf *buf, const char *separator);

/* A JSON string, quotes included. Invalid UTF-8 becomes U+FFFD. */
void buf_json_string(struct buf *buf, const char *text);
/* Percent-encodes all but RFC 3986's unreserved characters. */
void buf_url_escape(struct buf *buf, const char *text);
/* For a terminal or a log line: control characters (C0, C1) and invalid UTF-8 become \xNN. */
void buf_printable(struct buf *buf, const char *text);
void buf_utf8(struct buf *buf, uint32_t code_point);
void buf_hex(struct buf *buf, const void *bytes, size_t length);

const char *buf_text(const struct buf *buf); /* never NULL */
void buf_truncate(struct buf *buf, size_t length);
void buf_consume(struct buf *buf, size_t length); /* drops bytes from the front */
/* Both hand the text over and leave the buffer zeroed: to free(), or to an arena. */
char *buf_take(struct buf *buf);
char *buf_finish(struct buf *buf, struct arena *arena);
void buf_free(struct buf *buf);
