/* leases.h - the API server's Leases. */
#pragma once

#include "request.h"

int leases_answer(struct sim_cluster *cluster, const struct request *request, struct buf *body);
