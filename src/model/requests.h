/* requests.h - what a pod takes of a node, in the form that fitting reads. */
#pragma once

#include "model/amounts.h"

/*
 * Equal requests are the same pointer, and each result needs one requests_release. A resource that
 * has no number stands as RESOURCE_UNOFFERED. `status` may be NULL.
 */
const struct amounts *requests_read(const struct json *spec, const struct json *status,
				    bool *unreadable);
void requests_release(const struct amounts *requests);
/* Puts in, everywhere, the numbers that have been given since. Call it before fitting. */
void requests_renumber(void);
/* The true name of an item's resource, also of an unoffered one. */
const char *requests_name(const struct amounts *requests, const struct amount *item);
