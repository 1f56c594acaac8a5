/* look.h - a Node and its pods as the API server has them now. A watch may be behind. */
#pragma once

#include "fleet/cluster.h"

struct looked_pod {
	struct pod *pod;
	char *uid;
	int64_t grace_s;
};

struct look {
	/* Filled in by the owner. */
	struct cluster *cluster;
	loop_fn *done;
	void *user;

	struct err error; /* if there is one, the rest says nothing */
	int64_t began_ms;
	int64_t unix_ms; /* by the API server's clock */
	struct node node;
	VEC(struct looked_pod) pods;
	bool has_unreadable_pod;

	bool is_under_way;
	struct json_stream *stream;
};

void look_start(struct look *look, const char *node_name);
/* Cancels it, and frees what it found. */
void look_clear(struct look *look);
