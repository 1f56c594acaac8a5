#include "provider/op.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/str.h"
#include "base/units.h"
#include "sys/secret.h"

#define LONGEST_OPERATION_MS (30 * MINUTE_MS)
#define MAX_INSTANCES 20000

struct op *op_new(struct provider *provider, struct subject *subject)
{
	struct op *op = xcalloc(1, sizeof(*op));

	op->provider = provider;
	op->subject = subject;
	op->pool = subject ? subject->group.pool : NULL;
	return op;
}

static void take_step(void *user)
{
	struct op *op = user;

	if (!op->provider->is_halted)
		op->next(op);
}

static void admit_waiting(struct provider *provider)
{
	int free_lanes = provider->type->lanes;

	VEC_EACH(op, &provider->ops)
		free_lanes -= (*op)->in_lane;
	VEC_EACH(each, &provider->ops) {
		struct op *op = *each;
		bool needs_lane = op != provider->renewal;

		if (op->running || (needs_lane && free_lanes <= 0))
			continue;
		free_lanes -= needs_lane;
		op->running = true;
		op->in_lane = needs_lane;
		op->deadline_ms = now_ms() + LONGEST_OPERATION_MS;
		timer_start(&op->timer, 0, take_step, op);
	}
}

void op_start(struct op *op, op_fn *first_step)
{
	op->next = first_step;
	*VEC_ADD(&op->provider->ops) = op;
	admit_waiting(op->provider);
}

static void leave(struct op *op)
{
	struct provider *provider = op->provider;
	size_t i = 0;

	while (provider->ops.items[i] != op)
		i++;
	VEC_REMOVE(&provider->ops, i);
	timer_stop(&op->timer);
	if (provider->renewal == op)
		provider->renewal = NULL;
	if (op->drop_call)
		op->drop_call(op);
	if (op->abandon)
		op->abandon(op);
	admit_waiting(provider);
}

static void destroy(struct op *op)
{
	shape_free(&op->shape);
	arena_free(&op->arena);
	free(op);
}

void op_cancel(struct op *op)
{
	if (!op)
		return;
	leave(op);
	destroy(op);
}

static void report(void *user)
{
	struct op *op = user;

	leave(op);
	op->done(op->user, op, op->outcome.kind ? &op->outcome : NULL);
	destroy(op);
}

/* Reported from the loop, so that the step which ends it can still use its memory. */
void op_done(struct op *op)
{
	timer_start(&op->timer, 0, report, op);
}

void op_fail_with(struct op *op, const struct err *err)
{
	bool is_verdict = err->kind == ERR_QUOTA || err->kind == ERR_STOCK ||
			  err->kind == ERR_CONFIG || err->kind == ERR_TIMEOUT;

	op->outcome = *err;
	secret_scrub(op->outcome.text);
	/* Failing to follow a change is no sign that the change failed. */
	if (op->has_written && !is_verdict)
		op->outcome.kind = ERR_UNSURE;
	if (op->was_refused && op->is_in_doubt)
		op->outcome.kind = ERR_UNSURE;
	op_done(op);
}

void op_fail(struct op *op, enum err_kind kind, const char *format, ...)
{
	struct err err = { .kind = kind };
	va_list args;

	va_start(args, format);
	vsnprintf(err.text, sizeof(err.text), format, args);
	va_end(args);
	op_fail_with(op, &err);
}

int op_pass_gate(struct op *op, struct err *err)
{
	err_set(err, ERR_CONFIG, "nothing was sent: this operation may only read");
	if (!op->gate || op->gate(op->user, op, err) < 0) {
		op->was_refused = true;
		return -1;
	}
	op->has_sent = op->is_in_doubt = true;
	return 0;
}

void op_accepted(struct op *op)
{
	if (!op->in_lane)
		return;
	op->in_lane = false;
	admit_waiting(op->provider);
	if (op->accepted)
		op->accepted(op->user, op);
}

void op_after(struct op *op, int64_t delay_ms, op_fn *step)
{
	if (now_ms() + delay_ms > op->deadline_ms) {
		op_fail(op, ERR_RETRY, "it has not finished after %s",
			duration_text(LONGEST_OPERATION_MS).text);
		return;
	}
	op->next = step;
	timer_start(&op->timer, delay_ms, take_step, op);
}

bool op_list_instance(struct op *op, struct instance instance)
{
	const char **texts[] = { &instance.id, &instance.name, &instance.provider_id,
				 &instance.address, &instance.error };

	if (str_empty(instance.id) || op->listing.instances.count >= MAX_INSTANCES) {
		op_fail(op, ERR_INVALID, "the list has a machine with no id, or more than %d",
			MAX_INSTANCES);
		return false;
	}
	for (size_t i = 0; i < COUNT(texts); i++)
		*texts[i] = arena_strdup(&op->arena, str_or(*texts[i], NULL));
	if (instance.error)
		secret_scrub((char *)instance.error);
	*VEC_ADD_IN(&op->arena, &op->listing.instances) = instance;
	return true;
}

void op_list_power(struct op *op, enum instance_state state)
{
	if (op_list_instance(op, (struct instance){ .id = op->name, .state = state }))
		op_done(op);
}

bool op_count_is_as_expected(struct op *op, int64_t count)
{
	if (count == op->to)
		op_done(op);
	else if (count != op->from)
		op_fail(op, ERR_STALE, "its count is %d, not the %d that was last seen", (int)count,
			op->from);
	return count == op->from && count != op->to;
}

bool op_wants_tags(struct op *op, const void *tags,
		   const char *(*value_of)(const void *tags, const char *key))
{
	const char *text = op->provider->discover;
	const char *bare =
		str_or(str_after(text, "asg:tag="), str_or(str_after(text, "label:"), text));
	struct strings wanted = str_split(&op->arena, bare, ',');

	VEC_EACH(item, &wanted) {
		char *value = (char *)*item;
		const char *found = value_of(tags, str_trim(strsep(&value, "=")));

		if (!found || (value && !str_eq(found, str_trim(value))))
			return false;
	}
	return wanted.count > 0;
}

void op_discovered(struct op *op, const char *name, int64_t min, int64_t max)
{
	if (!str_empty(name) && min >= 0 && min <= max)
		*VEC_ADD_IN(&op->arena, &op->discovered) =
			(struct discovered){ arena_strdup(&op->arena, name),
					     (int)MIN(min, MAX_INSTANCES),
					     (int)MIN(max, MAX_INSTANCES) };
}

const char *op_printf(struct op *op, const char *format, ...)
{
	const char *text;
	va_list args;

	va_start(args, format);
	text = arena_vprintf(&op->arena, format, args);
	va_end(args);
	return text;
}
