/* script.h - the words that scenarios are written in. Time stops when a rule is broken. */
#pragma once

#include "world.h"

/* A group in the file, with that many machines at work already. */
struct pool *given_pool(int index, int max, int working);
/* The first daemon leads, and has come to know the world when this returns. */
void given_daemons(int count);
struct host *first_host(const struct pool *pool);

void want(int app, int count);
int running(int app);
/* Returns at the sender's next wait after it has written such a request. */
void await_request(const char *method, const char *part, enum mishap mishap);

/* Each fails the scenario in the words of its condition. */
#define EXPECT(condition) script_expect(condition, #condition)
#define AWAIT(condition, within_ms)                                                                \
	do {                                                                                       \
		int64_t give_up_ms = world->now_ms + (within_ms);                                  \
                                                                                                   \
		while (!(condition) && script_waits(give_up_ms))                                   \
			continue;                                                                  \
		script_expect(condition, #condition " within " #within_ms);                        \
	} while (0)

void script_expect(bool holds, const char *text);
bool script_waits(int64_t give_up_ms);
