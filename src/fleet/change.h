/* change.h - a request to a provider that changes something. There is no other way to send one. */
#pragma once

#include "fleet/gate.h"
#include "fleet/link.h"

typedef void change_fn(struct provider_change *change, const struct err *err);

struct provider_change {
	enum gate_kind kind;
	struct op *op;
	struct group *group;
	VEC(struct machine *) machines;
	uint64_t term;
	bool is_accepted; /* and `op` only follows it */

	change_fn *answered; /* once: when it is accepted, or ends without that */
	change_fn *failed;   /* if it was accepted, and then came to nothing */
};

/* Fill in the operation's question, add the machines that it is about, and start it. */
struct provider_change *change_new(struct group *group, enum gate_kind kind, change_fn *answered,
				   change_fn *failed);
void change_add(struct provider_change *change, struct machine *machine);
void change_start(struct provider_change *change, op_fn *first_step);
void change_cancel(struct provider_change *change); /* accepts NULL */

/* Whether the gate would let this machine be removed now. */
bool change_may_remove(const struct machine *machine);
/* The two callbacks of a removal. */
change_fn removal_answered, removal_failed;
