/* request.h - reading a request, for the simulated servers. */
#pragma once

#include "base/json.h"
#include "world.h"

struct answer {
	struct buf body;
	unsigned true_lists; /* a bit for each pool that it shows as it is */
};

bool request_is(const struct request *request, const char *method);
/* NULL, and a violation, if the body is not JSON. */
const struct json *request_json(const struct request *request, struct arena *arena);
/* The text that follows the marker in the target, up to the next delimiter; "" if there is none. */
struct word {
	char text[64];
};
struct word request_word(const struct request *request, const char *marker);
int64_t request_number(const struct request *request, const char *marker); /* or 0 */
/* A violation; gives a status. */
int request_is_wrong(const struct request *request, const char *why);
