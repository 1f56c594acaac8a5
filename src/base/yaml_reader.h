/* yaml_reader.h - what the two halves of the YAML reader share. It writes JSON as it reads. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/vec.h"

struct yaml_anchor {
	const char *name;
	size_t name_length;
	size_t start, end; /* of its JSON in the output */
};

struct yaml_reader {
	const char *text; /* ends with a NUL */
	const char *at;
	struct buf out;
	size_t max_output_bytes; /* bounds what aliases can multiply */
	VEC(struct yaml_anchor) anchors;
	int depth;
	struct err *err;
};

int yaml_fail(struct yaml_reader *r, const char *cause);
bool yaml_is_gap(char c); /* white space, or the end */
bool yaml_is_document_mark(const struct yaml_reader *r, const char *at);

/* Each appends a scalar's value to `value`. `indent` is that of the enclosing block. */
int yaml_read_quoted(struct yaml_reader *r, struct buf *value);
int yaml_read_block_text(struct yaml_reader *r, int indent, struct buf *value);
void yaml_read_plain(struct yaml_reader *r, int indent, bool in_flow, struct buf *value);
/* Where the plain scalar that starts at `at` stops on its line. */
const char *yaml_plain_end(const char *at, bool in_flow);
/* Writes what a plain scalar means: null, a boolean, a number or a string. */
void yaml_write_plain(struct buf *out, const char *text);
