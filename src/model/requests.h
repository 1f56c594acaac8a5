/* requests.h - what a pod takes of a node, summed as the scheduler sums it. */
#pragma once

#include "model/amounts.h"

/* Includes one of "pods". `status` may be NULL. */
void requests_sum(struct tally *total, const struct json *spec, const struct json *status);
