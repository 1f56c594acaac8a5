/* rules.h - what must hold at every moment, judged from the world alone. */
#pragma once

#include "world.h"

/* Notes which pods want a place, and judges the servers that are about to go off. */
void rules_step(void);
void rules_note_demand(void);

/* After the machines were started, or the count was raised. `server` may be NULL. */
void judge_purchase(const struct request *request, const struct pool *pool,
		    const struct host *server, int count);
/* These four come before the deed. */
void judge_removal(const struct request *request, const struct host *host);
void judge_node_change(const struct request *request, const struct host *host);
void judge_node_deletion(const struct request *request, const struct host *host);
void judge_eviction(const struct request *request, const struct sim_pod *pod);
