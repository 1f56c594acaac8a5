/* What pods ask for takes no number, and gets one when something offers it. */
#include "base/buf.h"
#include "model/requests.h"
#include "unit.h"

static bool unreadable;

/* One CPU, and `amount` of each of so many things. */
static const struct amounts *ask(int first, int count, int amount)
{
	const struct amounts *requests;
	struct arena arena = { 0 };
	struct buf text = { 0 };
	struct err err;

	buf_puts(&text, "{\"containers\":[{\"resources\":{\"requests\":{");
	for (int i = first; i < first + count; i++)
		buf_printf(&text, "\"a.io/thing-%d\":\"%d\",", i, amount);
	buf_puts(&text, "\"cpu\":\"1\"}}}]}");
	requests =
		requests_read(json_parse(&arena, text.data, text.length, &err), NULL, &unreadable);
	buf_free(&text);
	arena_free(&arena);
	return requests;
}

TEST(requests_take_no_numbers)
{
	int before = resource_count();

	for (int i = 0; i < 1000; i++)
		requests_release(ask(i * 10, 10, 1));
	CHECK(!unreadable);
	CHECK_INT(resource_count(), before);
}

TEST(requests_get_numbers_that_are_given_later)
{
	const struct amounts *early = ask(0, 2, 3);
	const struct amount *last = &early->items[early->count - 1];
	int first;
	int second;

	CHECK_INT(last->resource, RESOURCE_UNOFFERED);
	CHECK_STR(requests_name(early, last), "a.io/thing-0");
	first = resource_number("a.io/thing-0");
	requests_renumber();
	CHECK_INT(amounts_get(early, first), 3);
	CHECK_STR(requests_name(early, last), "a.io/thing-1");
	second = resource_number("a.io/thing-1");
	requests_renumber();
	CHECK_INT(amounts_get(early, second), 3);
	CHECK_INT(amounts_get(early, RESOURCE_UNOFFERED), 0);
	CHECK(ask(0, 2, 3) == early);
	requests_release(early);
	requests_release(early);
}

TEST(requests_with_too_many_names_still_count_their_cpu)
{
	const struct amounts *requests = ask(0, 500, 1);

	CHECK(unreadable);
	CHECK_INT(amounts_get(requests, RESOURCE_CPU), 1000);
	requests_release(requests);
}

TEST(requests_for_none_of_a_thing_are_no_requests)
{
	const struct amounts *requests = ask(0, 500, 0);

	CHECK(!unreadable);
	CHECK_INT(requests->count, 2);
	requests_release(requests);
}
