/*
 * intern.h - one counted copy of each distinct value, so that equal values are the same pointer
 * and a thousand replicas pay for one.
 */
#pragma once

#include <stddef.h>

/* The copy is aligned for int64_t and followed by a NUL. Each result needs one intern_release. */
const void *intern(const void *bytes, size_t length);
const char *intern_string(const char *text); /* NULL for NULL */
/* Accepts NULL. */
void intern_release(const void *interned);
