/* program.h - running the user's program as a step of an operation. */
#pragma once

#include "provider/op.h"
#include "sys/os_child.h"

typedef void program_step(struct op *op, const struct child_result *result);

/*
 * Uses op->work. A program that cannot start or does not finish fails the operation, as unsure if
 * it `changes` something. Such a one must pass the operation's gate.
 */
void program_run(struct op *op, struct strings argv, const char *input, bool changes,
		 program_step *then);
/* Fails the operation with the program's last words. */
void program_fail(struct op *op, enum err_kind kind, const struct child_result *result);
