/* os_child.h - runs a program without a shell and without blocking. */
#pragma once

#include <stdint.h>

#include "base/err.h"
#include "base/vec.h"

struct child_result {
	int exit_code; /* 128 + the signal, if one ended it */
	const char *output;
	size_t output_length;
	const char *last_error_line; /* of its standard error, or "" */
};

struct child_options {
	struct strings argv; /* the first is looked up in PATH unless it holds a slash */
	struct strings env;  /* "NAME=value", added to ours */
	const char *input;   /* or NULL */
	int64_t timeout_ms;
	size_t max_output_bytes;
	/*
	 * Called once, from the loop, with one of the two. ERR_CONFIG: it could not be started.
	 * ERR_UNSURE: it passed a limit, and its process group was killed.
	 */
	void (*done)(void *user, const struct child_result *result, const struct err *err);
	void *user;
};

/* Copies the options. The handle is valid until `done` is called. */
struct child *child_start(const struct child_options *options);
void child_cancel(struct child *child); /* kills it; `done` is not called */
