#include "base/xml.h"

#include <stdlib.h>
#include <string.h>

#include "base/json_write.h"
#include "base/str.h"

#define SPACE " \t\r\n"

struct xml_reader {
	const char *at;
	struct json_writer json;
};

static bool skip_past(struct xml_reader *r, const char *end)
{
	const char *found = strstr(r->at, end);

	if (found)
		r->at = found + strlen(end);
	return found != NULL;
}

static bool read_entity(struct xml_reader *r, struct buf *text)
{
	static const char *const names[] = { "&lt;", "&gt;", "&amp;", "&quot;", "&apos;" };
	bool is_hex = str_after(r->at, "&#x") != NULL;
	unsigned long code;
	char *end;

	for (size_t i = 0; i < COUNT(names); i++) {
		if (str_after(r->at, names[i])) {
			buf_putc(text, "<>&\"'"[i]);
			return skip_past(r, ";");
		}
	}
	if (r->at[1] != '#')
		return false;
	code = strtoul(r->at + 2 + is_hex, &end, is_hex ? 16 : 10);
	if (*end != ';' || !code || code > 0x10ffff)
		return false;
	buf_utf8(text, (uint32_t)code);
	r->at = end + 1;
	return true;
}

/* Reads up to the next tag, or the end. */
static bool read_text(struct xml_reader *r, struct buf *text)
{
	for (;;) {
		const char *raw = str_after(r->at, "<![CDATA[");
		size_t run = strcspn(r->at, "<&");
		bool good = true;

		if (run) {
			buf_add(text, r->at, run);
			r->at += run;
		} else if (*r->at == '&') {
			good = read_entity(r, text);
		} else if (raw) {
			good = skip_past(r, "]]>");
			if (good)
				buf_add(text, raw, (size_t)(r->at - strlen("]]>") - raw));
		} else if (str_after(r->at, "<!--") || str_after(r->at, "<?")) {
			good = skip_past(r, r->at[1] == '?' ? "?>" : "-->");
		} else {
			return true;
		}
		if (!good)
			return false;
	}
}

static bool skip_attributes(struct xml_reader *r)
{
	while (*(r->at += strcspn(r->at, "\"'>")) != '>') {
		const char quote[] = { *r->at, '\0' };

		if (!*quote)
			return false;
		r->at++;
		if (!skip_past(r, quote))
			return false;
	}
	r->at++;
	return true;
}

static bool read_element(struct xml_reader *r);

static bool read_contents(struct xml_reader *r, const char *name, struct buf *text)
{
	const char *rest;

	if (!read_text(r, text))
		return false;
	if (*r->at && r->at[1] != '/') {
		jw_object(&r->json, name);
		while (*r->at && r->at[1] != '/') {
			if (!read_element(r) || !read_text(r, text))
				return false;
		}
		jw_object_end(&r->json);
	} else {
		jw_string(&r->json, name, buf_text(text));
	}
	rest = str_after(str_after(r->at, "</"), name);
	return rest && rest[strspn(rest, SPACE)] == '>' && skip_past(r, ">");
}

static bool read_element(struct xml_reader *r)
{
	char *name = xstrndup(r->at + 1, strcspn(r->at + 1, SPACE "/>!"));
	struct buf text = { 0 };
	bool good = *name && r->json.depth < JSON_MAX_DEPTH && skip_attributes(r);

	if (good && r->at[-2] == '/')
		jw_string(&r->json, name, "");
	else if (good)
		good = read_contents(r, name, &text);
	buf_free(&text);
	free(name);
	return good;
}

const struct json *xml_parse(struct arena *arena, const char *text, size_t length, struct err *err)
{
	char *copy = xstrndup(text, length);
	struct xml_reader r = { .at = copy };
	struct buf outside = { 0 };
	const struct json *root = NULL;
	bool good;

	jw_object(&r.json, NULL);
	good = read_text(&r, &outside) && *r.at && read_element(&r) && read_text(&r, &outside);
	if (good && r.at == copy + length && strspn(buf_text(&outside), SPACE) == outside.length) {
		jw_object_end(&r.json);
		root = json_parse(arena, r.json.out.data, r.json.out.length, err);
	} else {
		err_set(err, ERR_INVALID, "malformed XML at byte %zu", (size_t)(r.at - copy));
	}
	buf_free(&outside);
	buf_free(&r.json.out);
	free(copy);
	return root;
}
