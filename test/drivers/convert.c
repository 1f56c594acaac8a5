/* Usage: convert yaml|json|xml. Each NUL-ended document on standard input becomes a line of JSON.
 */
#include <stdio.h>
#include <string.h>

#include "base/json_write.h"
#include "base/str.h"
#include "base/xml.h"
#include "base/yaml.h"
#include "sys/file.h"

int main(int argc, char **argv)
{
	const struct json *(*parse)(struct arena *, const char *, size_t, struct err *) =
		json_parse;
	struct buf input = { 0 };
	struct err err;

	if (argc != 2 || file_read("-", 64 * MIB, &input, &err) < 0)
		return 2;
	if (!str_eq(argv[1], "json"))
		parse = str_eq(argv[1], "xml") ? xml_parse : yaml_parse;
	for (size_t at = 0; at < input.length; at += strlen(input.data + at) + 1) {
		struct arena arena = { 0 };
		struct json_writer w = { 0 };
		const struct json *value =
			parse(&arena, input.data + at, strlen(input.data + at), &err);

		jw_object(&w, NULL);
		if (value)
			jw_copy(&w, "value", value);
		else
			jw_string(&w, "error", err.text);
		jw_end(&w);
		puts(w.out.data);
		buf_free(&w.out);
		arena_free(&arena);
	}
	buf_free(&input);
	return 0;
}
