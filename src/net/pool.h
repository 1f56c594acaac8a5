/* pool.h - open connections that wait for their next request. */
#pragma once

#include "net/conn.h"

/* One that has waited no longer than this, or NULL. */
struct conn *pool_take(const struct conn_target *target, int64_t max_idle_ms);
void pool_give(const struct conn_target *target, struct conn *conn);
void pool_close_all(void);
