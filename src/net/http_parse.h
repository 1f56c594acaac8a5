/* http_parse.h - an HTTP/1.1 reply from bytes that arrive in any pieces. Zeroed, it is ready. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/vec.h"
#include "net/http_reply.h"

enum http_step {
	HTTP_WANTS_MORE,
	HTTP_HEAD, /* `reply` has its status and headers */
	HTTP_BODY, /* `piece` is the next part of the body */
	HTTP_WHOLE,
	HTTP_BROKEN,
};

struct http_parser {
	struct http_reply reply;
	const char *piece;
	size_t piece_length;
	bool keeps_open;
	bool ends_at_close;

	int state;
	struct buf line;
	size_t head_bytes;
	int64_t bytes_left;
	struct arena arena;
	VEC(struct http_header) headers;
};

/* Consumes input up to the next thing worth telling. Call it until it wants more or ends. */
enum http_step http_parse(struct http_parser *parser, const char **bytes, size_t *length,
			  struct err *err);
void http_parser_free(struct http_parser *parser);
