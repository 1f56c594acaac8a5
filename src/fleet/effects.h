/* effects.h - what goes with a step of a machine's life. For life.c's table alone. */
#pragma once

#include "fleet/link.h"

struct transition {
	const struct machine *before; /* as it was, with what its state knew */
	const struct err *cause;
};

/* Runs after the change of state. */
typedef void effect_fn(struct machine *machine, const struct transition *step);

/* On the way in. */
effect_fn note_ordered, withdraw, note_found, await_node_again;
effect_fn fail_to_come, fail_and_count, become_usable, become_defective;

/* On the way out. */
effect_fn begin_clean_up, take_up_drain, take_up_removal, count_try, note_answer;
effect_fn resort_to_force, try_no_more, keep_machine, give_up_removal;
effect_fn fall_asleep, note_gone, release_machine;
