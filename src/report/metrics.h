/* metrics.h - /metrics, under cluster-autoscaler's names where they fit, and the health checks. */
#pragma once

#include "base/buf.h"

/* A handler for net/server.h, whose `user` is a struct report. Returns the HTTP status. */
int metrics_answer(void *user, const char *path, struct buf *body);
