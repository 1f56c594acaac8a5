/* Operations that hang for ever hold up no other, and never take more than there is. */
#include <sys/resource.h>

#include "base/units.h"
#include "provider/close.h"
#include "provider/op.h"
#include "sys/descriptors.h"
#include "unit.h"

#define MANY 1000

static struct provider_group groups[MANY + 1];
static struct provider_group *const healthy = &groups[MANY];
static int at_work, most_at_work, healthy_starts, answers;
static int64_t answer_ms;

static void stop_work(struct op *op UNUSED)
{
	at_work--;
}

static void work(struct op *op)
{
	op->abandon = stop_work;
	at_work++;
	most_at_work = MAX(most_at_work, at_work);
	healthy_starts += op->subject == healthy;
	if (op->name)
		op_after(op, answer_ms, op_done);
}

static void change(struct op *op)
{
	work(op);
}

static void send_change(struct op *op)
{
	struct err err;

	CHECK(!op->has_sent);
	CHECK_INT(op_pass_gate(op, &err), 0);
	work(op);
}

static const struct provider_type metal = { .is_metal = true, .lanes = 32, .list = work };
static const struct provider_type cloud = { .lanes = 1, .list = work };
static struct provider provider = { .type = &metal };

static int pass(void *user UNUSED, struct op *op UNUSED, struct err *err UNUSED)
{
	return 0;
}

static void on_done(void *user UNUSED, struct op *op UNUSED, const struct err *err)
{
	CHECK(!err);
	answers++;
	loop_stop();
}

static struct op *new_op(struct provider_group *group, bool will_answer)
{
	struct op *op = op_new(&provider, group);

	op->name = will_answer ? "answers" : NULL;
	op->gate = pass;
	op->done = on_done;
	return op;
}

static void hang(op_fn *step, int count, int group_count)
{
	for (int i = 0; i < count; i++)
		op_start(new_op(&groups[i % group_count], false), step);
}

static void stop(void *user UNUSED)
{
	loop_stop();
}

static void let_pass(int64_t ms)
{
	struct timer timer = { 0 };

	timer_start(&timer, ms, stop, NULL);
	loop_run();
	timer_stop(&timer);
}

static void await_answers(int count)
{
	int64_t give_up_ms = now_ms() + MINUTE_MS;

	while (answers < count && now_ms() < give_up_ms)
		let_pass(SECOND_MS);
	CHECK_INT(answers, count);
}

static void finish_with(struct op *op, op_fn *step)
{
	op_start(op, step);
	await_answers(1);
	provider_close(&provider);
	CHECK_INT(at_work, 0);
}

static void limit_descriptors(rlim_t limit)
{
	CHECK_INT(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit, limit }), 0);
}

TEST(budget_finds_a_healthy_group_behind_many_hung_ones)
{
	hang(work, MANY, MANY);
	finish_with(new_op(healthy, true), work);
	CHECK(most_at_work <= descriptors_spare());
}

TEST(budget_finds_a_healthy_machine_in_a_hung_group)
{
	limit_descriptors(128);
	hang(work, 40, 1);
	finish_with(new_op(&groups[0], true), work);
}

TEST(budget_leaves_a_slow_group_its_seat_beside_a_hung_one)
{
	limit_descriptors(32);
	answer_ms = SECOND_MS;
	hang(work, MANY, 1);
	finish_with(new_op(healthy, true), work);
	CHECK_INT(healthy_starts, 1);
	CHECK(most_at_work <= descriptors_spare());
}

TEST(budget_keeps_suspects_from_the_seats_of_others)
{
	limit_descriptors(32);
	answer_ms = SECOND_MS;
	for (int i = 0; i < MANY; i++) {
		struct op *op = new_op(&groups[i], false);

		op->is_suspect = true;
		op_start(op, work);
	}
	finish_with(new_op(healthy, true), work);
	CHECK_INT(healthy_starts, 1);
}

TEST(budget_lets_a_change_pass_others_that_hang_unsent)
{
	hang(work, MANY, MANY);
	hang(change, 200, 200);
	finish_with(new_op(healthy, true), send_change);
}

TEST(budget_never_repeats_a_sent_change_and_keeps_room_beside_it)
{
	limit_descriptors(128);
	hang(send_change, MANY, 1);
	let_pass(SECOND_MS);
	finish_with(new_op(healthy, true), send_change);
}

TEST(budget_does_not_hurry_a_provider_that_is_known_to_be_slow)
{
	limit_descriptors(32);
	answer_ms = 400;
	op_start(new_op(healthy, true), work);
	await_answers(1);
	for (int i = 0; i < 4; i++)
		op_start(new_op(healthy, true), work);
	await_answers(5);
	CHECK_INT(healthy_starts, 5);
	provider_close(&provider);
}

TEST(budget_gives_a_clouds_one_lane_to_a_change_before_a_hung_list)
{
	provider.type = &cloud;
	hang(work, 3, 3);
	let_pass(10);
	op_start(new_op(healthy, true), send_change);
	op_start(new_op(healthy, true), send_change);
	await_answers(2);
	let_pass(10);
	CHECK_INT(most_at_work, 1);
	CHECK_INT(provider.ops.count, 3);
	provider_close(&provider);
}
