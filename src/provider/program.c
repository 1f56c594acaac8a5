#include "provider/program.h"

#include "base/str.h"

#define MAX_OUTPUT_BYTES (4 * MIB)

struct work {
	struct child *child;
	const char *program;
	bool changes;
	program_step *then;
};

static void kill_child(struct op *op)
{
	child_cancel(((struct work *)op->work)->child);
}

static void on_exit_of_child(void *user, const struct child_result *result, const struct err *err)
{
	struct op *op = user;
	struct work *work = op->work;

	work->child = NULL;
	if (result)
		work->then(op, result);
	else
		op_fail(op, err->kind == ERR_UNSURE && !work->changes ? ERR_RETRY : err->kind, "%s",
			err->text);
}

void program_run(struct op *op, struct strings argv, const char *input, bool changes,
		 program_step *then)
{
	struct work *work = OP_WORK(op, struct work);
	struct err err;

	if (changes && op_pass_gate(op, &err) < 0) {
		op_fail_with(op, &err);
		return;
	}
	*work = (struct work){ .program = argv.items[0], .changes = changes, .then = then };
	op->abandon = kill_child;
	work->child = child_start(&(struct child_options){ .argv = argv,
							   .input = input,
							   .timeout_ms = op->provider->timeout_ms,
							   .max_output_bytes = MAX_OUTPUT_BYTES,
							   .done = on_exit_of_child,
							   .user = op });
}

void program_fail(struct op *op, enum err_kind kind, const struct child_result *result)
{
	op_fail(op, kind, "%s ended with status %d: %s", ((struct work *)op->work)->program,
		result->exit_code, str_or(result->last_error_line, "it gave no reason"));
}
