#include "request.h"

#include <stdlib.h>
#include <string.h>

#include "base/str.h"
#include "journal.h"

bool request_is(const struct request *request, const char *method)
{
	return str_eq(request->method, method);
}

const struct json *request_json(const struct request *request, struct arena *arena)
{
	struct err err;
	const struct json *body = json_parse(arena, request->body, strlen(request->body), &err);

	if (!body)
		request_is_wrong(request, err.text);
	return body;
}

struct word request_word(const struct request *request, const char *marker)
{
	const char *rest = str_after(strstr(request->target, marker), marker);
	struct word word = { "" };

	if (rest)
		str_copy(word.text, MIN(strcspn(rest, "/?&%") + 1, sizeof(word.text)), rest);
	return word;
}

int64_t request_number(const struct request *request, const char *marker)
{
	return strtoll(request_word(request, marker).text, NULL, 10);
}

int request_is_wrong(const struct request *request, const char *why)
{
	violation(RULE_PROTOCOL, "%s %s: %s", request->method, request->target, why);
	return 400;
}
