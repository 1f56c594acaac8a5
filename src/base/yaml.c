/* The structure: documents, mappings, sequences, anchors. */
#include "base/yaml.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/str.h"
#include "base/yaml_scalar.h"

#define MAX_ANCHORS 10000

enum context {
	AFTER_KEY,  /* on the key's own line no block can start; below it, a list may align with it
		     */
	AFTER_DASH, /* also the start of a document */
	IN_FLOW,
};

static int read_node(struct yaml_reader *r, int indent, enum context context);

static void skip_space(struct yaml_reader *r)
{
	while (*(r->at += strspn(r->at, " \t\n")) == '#')
		r->at = strchrnul(r->at, '\n');
}

static bool at_document_end(const struct yaml_reader *r)
{
	return !*r->at || yaml_is_document_mark(r, r->at);
}

static const char *line_start(const struct yaml_reader *r)
{
	const char *at = r->at;

	while (at > r->text && at[-1] != '\n')
		at--;
	return at;
}

static int column(const struct yaml_reader *r)
{
	return (int)(r->at - line_start(r));
}

static bool first_on_line(const struct yaml_reader *r)
{
	const char *at = r->at;

	while (at > r->text && isblank((unsigned char)at[-1]))
		at--;
	return at == r->text || at[-1] == '\n';
}

static bool at_indicator(const struct yaml_reader *r, char c)
{
	return *r->at == c && yaml_is_gap(r->at[1]);
}

static bool at_quote(const struct yaml_reader *r)
{
	return *r->at == '"' || *r->at == '\'';
}

static bool at_key(const struct yaml_reader *r)
{
	const char *end = r->at;

	if (at_quote(r)) {
		for (end++; *end && *end != '\n'; end++) {
			bool escapes = *r->at == '"' ? *end == '\\' : str_after(end, "''") != NULL;

			if (escapes && end[1])
				end++;
			else if (*end == *r->at)
				break;
		}
		end += *end == *r->at;
	} else if (!strchr("[{|>&*!", *end)) {
		end = yaml_plain_end(end, false);
	}
	end += strspn(end, " \t");
	return *end == ':' && yaml_is_gap(end[1]);
}

static int refuse_indicator(struct yaml_reader *r)
{
	if (*r->at == '!')
		return yaml_fail(r, "tags (!) are not supported");
	if (at_indicator(r, '?'))
		return yaml_fail(r, "complex keys (?) are not supported");
	if (!*r->at || strchr(",[]{}%@`&*|>", *r->at) || at_indicator(r, '-'))
		return yaml_fail(r,
				 "unexpected character; a value that starts with it needs quotes");
	return 0;
}

/* A key is always a string, spelt as it was written. */
static int read_scalar(struct yaml_reader *r, int indent, bool in_flow, bool is_key)
{
	struct buf value = { 0 };
	bool plain = false;
	int result;

	if (at_quote(r)) {
		result = yaml_read_quoted(r, &value);
	} else if (!in_flow && !is_key && (*r->at == '|' || *r->at == '>')) {
		result = yaml_read_block_text(r, indent, &value);
	} else if ((result = refuse_indicator(r)) == 0) {
		yaml_read_plain(r, indent, in_flow, &value);
		plain = true;
	}
	if (plain && is_key && str_eq(value.data, "<<"))
		result = yaml_fail(r, "merge keys (<<) are not supported");
	if (plain && !is_key)
		yaml_write_plain(&r->out, buf_text(&value));
	else
		buf_json_string(&r->out, buf_text(&value));
	buf_free(&value);
	return result;
}

static int read_flow_entry(struct yaml_reader *r, bool is_mapping)
{
	if (!is_mapping)
		return read_node(r, -1, IN_FLOW);
	if (read_scalar(r, -1, true, true) < 0)
		return -1;
	buf_putc(&r->out, ':');
	skip_space(r);
	if (*r->at == ':')
		r->at++;
	else if (*r->at != ',' && *r->at != '}')
		return yaml_fail(r, "expected a colon after the key");
	return read_node(r, -1, IN_FLOW);
}

static int read_flow(struct yaml_reader *r)
{
	bool is_mapping = *r->at == '{';
	char close = is_mapping ? '}' : ']';

	buf_putc(&r->out, *r->at++);
	skip_space(r);
	for (bool first = true; *r->at != close; first = false) {
		if (at_document_end(r))
			return yaml_fail(r, "a bracket is never closed");
		if (*r->at == ',')
			return yaml_fail(r, "a comma too many");
		if (!first)
			buf_putc(&r->out, ',');
		if (read_flow_entry(r, is_mapping) < 0)
			return -1;
		skip_space(r);
		if (*r->at == ':')
			return yaml_fail(r, "a key: value pair needs its own braces here");
		if (*r->at == ',')
			r->at++;
		else if (*r->at != close && !at_document_end(r))
			return yaml_fail(r, "expected a comma or a closing bracket");
		skip_space(r);
	}
	buf_putc(&r->out, *r->at++);
	return 0;
}

static int check_indentation(struct yaml_reader *r)
{
	if (memchr(line_start(r), '\t', (size_t)column(r)))
		return yaml_fail(r, "a tab cannot indent YAML; use spaces");
	return 0;
}

static int read_block_entry(struct yaml_reader *r, int indent, bool is_mapping)
{
	if (check_indentation(r) < 0)
		return -1;
	if (!is_mapping) {
		r->at++;
		return read_node(r, indent, AFTER_DASH);
	}
	if (!at_key(r))
		return refuse_indicator(r) < 0 ? -1 : yaml_fail(r, "expected \"key: value\"");
	if (read_scalar(r, indent, false, true) < 0)
		return -1;
	r->at += strspn(r->at, " \t") + 1;
	buf_putc(&r->out, ':');
	return read_node(r, indent, AFTER_KEY);
}

static int read_block(struct yaml_reader *r, bool is_mapping)
{
	int indent = column(r);

	buf_putc(&r->out, is_mapping ? '{' : '[');
	for (;;) {
		if (read_block_entry(r, indent, is_mapping) < 0)
			return -1;
		skip_space(r);
		if (at_document_end(r))
			break;
		if (!first_on_line(r))
			return yaml_fail(
				r, "unexpected text after a value; check quotes and indentation");
		if (check_indentation(r) < 0)
			return -1;
		if (column(r) > indent)
			return yaml_fail(r, "this line is indented too far");
		if (column(r) < indent || (!is_mapping && !at_indicator(r, '-')))
			break;
		buf_putc(&r->out, ',');
	}
	buf_putc(&r->out, is_mapping ? '}' : ']');
	return 0;
}

static struct yaml_anchor read_anchor_name(struct yaml_reader *r)
{
	struct yaml_anchor anchor = { .name = r->at + 1 };

	anchor.name_length = strcspn(anchor.name, " \t\n,[]{}");
	r->at = anchor.name + anchor.name_length;
	return anchor;
}

static int read_alias(struct yaml_reader *r)
{
	struct yaml_anchor wanted = read_anchor_name(r);

	for (size_t i = r->anchors.count; i-- > 0;) {
		const struct yaml_anchor *anchor = &r->anchors.items[i];
		size_t length = anchor->end - anchor->start;
		char *copy;

		if (anchor->name_length != wanted.name_length ||
		    memcmp(anchor->name, wanted.name, wanted.name_length) != 0)
			continue;
		if (r->out.length + length > r->max_output_bytes)
			return yaml_fail(r, "aliases make the document too large");
		copy = xstrndup(r->out.data + anchor->start, length);
		buf_add(&r->out, copy, length);
		free(copy);
		return 0;
	}
	return yaml_fail(r, "an alias (*) with no anchor; a value that starts with * needs quotes");
}

static int read_anchored(struct yaml_reader *r, int indent, enum context context)
{
	struct yaml_anchor anchor = read_anchor_name(r);

	if (r->anchors.count >= MAX_ANCHORS)
		return yaml_fail(r, "too many anchors");
	r->at += strspn(r->at, " \t");
	if (context != IN_FLOW && *r->at != '#' && at_key(r))
		return yaml_fail(r, "anchors on keys are not supported");
	anchor.start = r->out.length;
	if (read_node(r, indent, context) < 0)
		return -1;
	anchor.end = r->out.length;
	*VEC_ADD(&r->anchors) = anchor;
	return 0;
}

static bool node_is_missing(const struct yaml_reader *r, int indent, enum context context)
{
	if (at_document_end(r))
		return true;
	if (context == IN_FLOW)
		return strchr(",]}", *r->at) != NULL;
	if (!first_on_line(r) || column(r) > indent)
		return false;
	return !(context == AFTER_KEY && column(r) == indent && at_indicator(r, '-'));
}

static int read_content(struct yaml_reader *r, int indent, enum context context)
{
	bool may_be_block = context == AFTER_DASH || (context == AFTER_KEY && first_on_line(r));

	if (*r->at == '&')
		return read_anchored(r, indent, context);
	if (*r->at == '*')
		return read_alias(r);
	if (*r->at == '[' || *r->at == '{')
		return read_flow(r);
	if (may_be_block && at_indicator(r, '-'))
		return read_block(r, false);
	if (may_be_block && at_key(r))
		return read_block(r, true);
	return read_scalar(r, indent, context == IN_FLOW, false);
}

static int read_node(struct yaml_reader *r, int indent, enum context context)
{
	int result = 0;

	skip_space(r);
	if (++r->depth > JSON_MAX_DEPTH)
		result = yaml_fail(r, "nested too deeply");
	else if (node_is_missing(r, indent, context))
		buf_puts(&r->out, "null");
	else
		result = read_content(r, indent, context);
	r->depth--;
	return result;
}

/* Leaves the next document that is not empty in r->out. Returns 1, or 0 at the end, or -1. */
static int read_document(struct yaml_reader *r)
{
	buf_truncate(&r->out, 0);
	r->anchors.count = 0;
	for (skip_space(r); *r->at; skip_space(r)) {
		if (yaml_is_document_mark(r, r->at))
			r->at += 3;
		else if (str_after(r->at, "%YAML"))
			r->at = strchrnul(r->at, '\n');
		else
			break;
	}
	if (!*r->at)
		return 0;
	if (read_node(r, -1, AFTER_DASH) < 0)
		return -1;
	skip_space(r);
	/* kubectl prints JSON objects one after another, with no mark between them. */
	if (!at_document_end(r) && !(*r->at == '{' && r->at[-1] == '\n'))
		return yaml_fail(r, "unexpected text; check the indentation");
	return 1;
}

static int open_reader(struct yaml_reader *r, const char *text, size_t length, struct err *err)
{
	*r = (struct yaml_reader){ .max_output_bytes = 4 * length + 4 * MIB, .err = err };
	r->text = r->at = xstrndup(text, length);
	if (strlen(r->text) != length)
		return err_set(err, ERR_INVALID, "not text (it holds a NUL byte)");
	return 0;
}

static void close_reader(struct yaml_reader *r)
{
	free((char *)r->text);
	buf_free(&r->out);
	VEC_FREE(&r->anchors);
}

const struct json *yaml_parse(struct arena *arena, const char *text, size_t length, struct err *err)
{
	struct yaml_reader r;
	const struct json *document = NULL;
	int found = open_reader(&r, text, length, err) < 0 ? -1 : read_document(&r);

	if (found == 0)
		err_set(err, ERR_INVALID, "there is nothing in it");
	if (found > 0)
		document = json_parse(arena, r.out.data, r.out.length, err);
	if (document && (found = read_document(&r)) != 0) {
		if (found > 0)
			err_set(err, ERR_INVALID, "expected one YAML document, not several");
		document = NULL;
	}
	close_reader(&r);
	return document;
}

int yaml_each(const char *text, size_t length, yaml_document_fn *on_document, void *user,
	      struct err *err)
{
	struct yaml_reader r;
	int result = open_reader(&r, text, length, err);

	while (result == 0 && (result = read_document(&r)) > 0) {
		struct arena arena = { 0 };
		const struct json *document = json_parse(&arena, r.out.data, r.out.length, err);

		result = document ? on_document(user, document, err) : -1;
		arena_free(&arena);
	}
	close_reader(&r);
	return result;
}
