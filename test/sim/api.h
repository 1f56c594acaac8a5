/* api.h - the API server: as much of it as a daemon may use. Any other request is a violation. */
#pragma once

#include "request.h"

struct sim_watch {
	int cluster;
	enum resource resource;
	int64_t version, ends_ms;
	int next_event;
	bool is_too_old;
};

int api_answer(int cluster, const struct request *request, struct buf *body);

/* Gives a status too. */
int api_begin_watch(int cluster, const struct request *request, struct sim_watch *watch);
bool api_has_news(const struct sim_watch *watch); /* false if the next two have nothing to say */
/* The next event's text, or NULL if there is none yet. */
const char *api_next_event(struct sim_watch *watch);
/* Whether it is over; if so, adds its last event, if it has one. */
bool api_watch_ends(const struct sim_watch *watch, struct buf *last_event);
