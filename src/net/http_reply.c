#include "net/http_reply.h"

#include "base/str.h"
#include "base/units.h"
#include "sys/loop.h"

#define LONGEST_RETRY_AFTER_MS (15 * MINUTE_MS)

const char *http_header(const struct http_reply *reply, const char *name)
{
	for (size_t i = 0; i < reply->header_count; i++) {
		if (str_eq_nocase(reply->headers[i].name, name))
			return reply->headers[i].value;
	}
	return NULL;
}

int64_t http_retry_after_ms(const struct http_reply *reply)
{
	const char *text = http_header(reply, "Retry-After");
	int64_t value;
	int64_t their_now;

	if (str_to_int(text, &value))
		return MIN(MAX(value, 0), LONGEST_RETRY_AFTER_MS / SECOND_MS) * SECOND_MS;
	if (!date_parse_http(text, &value))
		return 0;
	if (!date_parse_http(http_header(reply, "Date"), &their_now))
		their_now = wall_ms();
	return MIN(MAX(value - their_now, 0), LONGEST_RETRY_AFTER_MS);
}
