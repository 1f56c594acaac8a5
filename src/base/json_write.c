#include "base/json_write.h"

#include <inttypes.h>

#include "base/str.h"

static void new_line(struct json_writer *w)
{
	if (!w->pretty)
		return;
	buf_putc(&w->out, '\n');
	for (int i = 0; i < w->depth; i++)
		buf_puts(&w->out, "  ");
}

static void begin_value(struct json_writer *w, const char *key)
{
	if (w->needs_comma)
		buf_putc(&w->out, ',');
	if (w->depth)
		new_line(w);
	if (key) {
		buf_json_string(&w->out, key);
		buf_puts(&w->out, w->pretty ? ": " : ":");
	}
	w->needs_comma = true;
}

static void open_container(struct json_writer *w, const char *key, char bracket)
{
	begin_value(w, key);
	buf_putc(&w->out, bracket);
	w->depth++;
	w->needs_comma = false;
}

static void close_container(struct json_writer *w, char bracket)
{
	w->depth--;
	if (w->needs_comma)
		new_line(w);
	buf_putc(&w->out, bracket);
	w->needs_comma = true;
	if (!w->depth)
		new_line(w);
}

void jw_object(struct json_writer *w, const char *key)
{
	open_container(w, key, '{');
}

void jw_object_end(struct json_writer *w)
{
	close_container(w, '}');
}

void jw_array(struct json_writer *w, const char *key)
{
	open_container(w, key, '[');
}

void jw_array_end(struct json_writer *w)
{
	close_container(w, ']');
}

void jw_end(struct json_writer *w)
{
	while (w->depth)
		jw_object_end(w);
}

static void write_word(struct json_writer *w, const char *key, const char *word)
{
	begin_value(w, key);
	buf_puts(&w->out, word);
}

void jw_string(struct json_writer *w, const char *key, const char *text)
{
	begin_value(w, key);
	if (text)
		buf_json_string(&w->out, text);
	else
		buf_puts(&w->out, "null");
}

void jw_optional(struct json_writer *w, const char *key, const char *text)
{
	if (!str_empty(text))
		jw_string(w, key, text);
}

void jw_printf(struct json_writer *w, const char *key, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	jw_string(w, key, buf_text(&text));
	buf_free(&text);
}

void jw_int(struct json_writer *w, const char *key, int64_t value)
{
	begin_value(w, key);
	buf_printf(&w->out, "%" PRId64, value);
}

void jw_bool(struct json_writer *w, const char *key, bool value)
{
	write_word(w, key, value ? "true" : "false");
}

void jw_strings(struct json_writer *w, const char *key, const struct strings *list)
{
	jw_array(w, key);
	VEC_EACH(item, list)
		jw_string(w, NULL, *item);
	jw_array_end(w);
}

void jw_copy(struct json_writer *w, const char *key, const struct json *value)
{
	bool is_object = json_type(value) == JSON_OBJECT;

	if (is_object || json_type(value) == JSON_ARRAY) {
		open_container(w, key, is_object ? '{' : '[');
		JSON_EACH(item, value)
			jw_copy(w, json_key(item), item);
		close_container(w, is_object ? '}' : ']');
	} else if (json_type(value) == JSON_STRING) {
		jw_string(w, key, json_string(value, ""));
	} else {
		write_word(w, key, str_or(json_scalar(value, ""), "null"));
	}
}

void jw_copy_only(struct json_writer *w, const struct json *object, const char *const *keys)
{
	for (; *keys; keys++) {
		if (json_member(object, *keys))
			jw_copy(w, *keys, json_member(object, *keys));
	}
}

void jw_copy_except(struct json_writer *w, const struct json *object, const char *const *keys)
{
	JSON_EACH(member, object) {
		if (json_key(member) && !str_among(json_key(member), keys))
			jw_copy(w, json_key(member), member);
	}
}
