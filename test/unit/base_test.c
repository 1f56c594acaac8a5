#include <stdio.h>
#include <string.h>

#include "base/base64.h"
#include "base/json_stream.h"
#include "base/json_write.h"
#include "base/map.h"
#include "base/pattern.h"
#include "base/str.h"
#include "base/text.h"
#include "base/units.h"
#include "sys/secret.h"
#include "unit.h"

TEST(durations)
{
	static const char *const bad[] = { "", "10", "1x", "-1s", "m", "1h30", "999999999999d" };
	int64_t ms;

	CHECK(duration_parse("1h30m", &ms) && ms == 90 * MINUTE_MS);
	CHECK(duration_parse("1.5s 250MS", &ms) && ms == 1750);
	for (size_t i = 0; i < COUNT(bad); i++)
		CHECK(!duration_parse(bad[i], &ms));
	CHECK_STR(duration_text(270500).text, "4m30s");
	CHECK_STR(duration_text(2 * HOUR_MS).text, "2h");
}

TEST(money_is_exact)
{
	int64_t tenth;
	int64_t three_tenths;

	CHECK(money_parse("0.1", &tenth) && money_parse(".30", &three_tenths));
	CHECK_INT(3 * tenth, three_tenths);
	CHECK_STR(money_text(12500000).text, "12.50");
	CHECK_STR(money_text(6300).text, "0.0063");
	CHECK(!money_parse("0.1234567", &tenth) && !money_parse("1,5", &tenth) &&
	      !money_parse("-1", &tenth));
}

TEST(dates)
{
	int64_t ms;

	CHECK(date_parse("2038-01-19T05:14:08.250+02:00", &ms));
	CHECK_INT(ms, INT64_C(2147483648250));
	CHECK_STR(date_text_micro(ms).text, "2038-01-19T03:14:08.250000Z");
	CHECK(!date_parse("2026-01-02T15:04:05", &ms));
}

TEST(outside_text_stays_text)
{
	struct buf out = { 0 };

	buf_printable(&out, "a\n\033[2J\xc2\x9b\xff\xc3\xa9");
	buf_json_string(&out, "\"\\\x7f\xff");
	buf_url_escape(&out, "../?a=b");
	CHECK_STR(
		out.data,
		"a\\x0a\\x1b[2J\\xc2\\x9b\\xff\xc3\xa9\"\\\"\\\\\\u007f\xef\xbf\xbd\"..%2F%3Fa%3Db");
	buf_free(&out);
}

TEST(base64_round_trip)
{
	struct buf coded = { 0 };
	struct buf plain = { 0 };

	base64_encode(&coded, "fooba", 5);
	CHECK_STR(coded.data, "Zm9vYmE=");
	CHECK(base64_decode(&plain, "Zm9v\nYmE=", 9));
	CHECK_STR(plain.data, "fooba");
	CHECK(!base64_decode(&plain, "Zm9v*", 5));
	buf_free(&coded);
	buf_free(&plain);
}

TEST(text_as_windows_saves_it)
{
	struct buf text = { 0 };
	struct err err;

	buf_add(&text,
		"\xff\xfe"
		"a\0\r\0\n\0\xe9\0",
		10);
	CHECK_INT(text_normalise(&text, &err), 0);
	CHECK_STR(text.data, "a\n\xc3\xa9");
	buf_add(&text, "\0", 1);
	CHECK_INT(text_normalise(&text, &err), -1);
	buf_free(&text);
}

TEST(map_agrees_with_an_array)
{
	enum { KEYS = 300 };
	static char keys[KEYS][8];
	bool present[KEYS] = { 0 };
	struct map map = { 0 };

	for (unsigned i = 0; i < KEYS; i++)
		snprintf(keys[i], sizeof(keys[i]), "%u", i);
	for (uint32_t step = 0; step < 20000; step++) {
		uint64_t chance = str_hash(&step, sizeof(step));
		size_t i = (size_t)(chance % KEYS);

		CHECK((map_get(&map, keys[i]) == keys[i]) == present[i]);
		present[i] = chance >> 40 & 1;
		if (present[i])
			map_put(&map, keys[i], keys[i]);
		else
			map_remove(&map, keys[i]);
	}
	map_free(&map);
}

static bool matches(const char *text, const char *name)
{
	struct err err;
	struct pattern *pattern = pattern_compile(text, &err);
	bool matched;

	if (!pattern)
		FAIL("%s", err.text);
	matched = pattern_matches(pattern, name);
	pattern_free(pattern);
	return matched;
}

TEST(patterns_read_as_re2)
{
	static const char *const refused[][2] = {
		{ "a(?!b)", "look-ahead" }, { "(a)\\1", "back-reference" },
		{ "\\pL", "Unicode" },	    { "*gpu*", "nothing to repeat" },
		{ "[a", "never closed" },   { "(a{200}){200}", "repeat count" },
	};
	struct err err;

	CHECK(matches("gpu", "no-gpu-1") && !matches("^gpu", "no-gpu-1") && !matches("GPU", "gpu"));
	CHECK(matches("(?i)^GPU-\\d{2,}?\\z", "gpu-12") &&
	      matches("^(?:a|b)[\\w\\-.]+$", "a_x-1."));
	CHECK(matches("a{,", "a{,") && !matches("\\D", "12"));
	for (size_t i = 0; i < COUNT(refused); i++) {
		CHECK(!pattern_compile(refused[i][0], &err));
		CHECK_HAS(err.text, refused[i][1]);
	}
}

static void collect_item(void *user, const struct json *item)
{
	jw_copy(user, NULL, item);
}

static void collect_bad(void *user, const char *start UNUSED, size_t length UNUSED,
			const struct err *err UNUSED)
{
	jw_string(user, NULL, "bad");
}

TEST(stream_is_the_same_in_pieces_of_any_size)
{
	const char *text =
		"{\"a\":{\"items\":[1]},\"items\": [{\"big\":[{\"x\":\"]\\\"\"}],\"k\":\"\\\\\"},"
		"{\"long\":\"0123456789012345678901234567890123456789\"},{\"k\":[,]},{\"big\":1}],\"z\":2}";

	for (size_t piece = 1; piece < 40; piece++) {
		struct json_writer w = { 0 };
		struct json_stream *stream = json_stream_new(&(struct json_stream_options){
			"items", "big", 40, collect_item, collect_bad, &w });
		const struct json *envelope;
		struct err err;

		for (size_t at = 0; at < strlen(text); at += piece) {
			CHECK_INT(json_stream_end(stream, NULL, &err), -1);
			CHECK_INT(json_stream_feed(stream, text + at, MIN(piece, strlen(text) - at),
						   &err),
				  0);
		}
		CHECK_INT(json_stream_end(stream, &envelope, &err), 0);
		CHECK_STR(w.out.data, "{\"big\":null,\"k\":\"\\\\\"},\"bad\",\"bad\",{\"big\":1}");
		CHECK_INT(json_int(envelope, "z", 0), 2);
		json_stream_free(stream);
		buf_free(&w.out);
	}
}

TEST(secrets_are_scrubbed_even_when_cut_short)
{
	char text[] = "bad key hunter22, token abcdefghijklmnopqrstuvwxyz01";

	secret_note("hunter22");
	secret_note("abcdefghijklmnopqrstuvwxyz0123456789");
	secret_scrub(text);
	CHECK_STR(text, "bad key ********, token ****************************");
}
