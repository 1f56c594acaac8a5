/*
 * budget.h - the connections and programs that all providers' operations share.
 *
 * Each class of work has its own seats, so none waits for another. Within a class the seats are
 * spread evenly among parties. Nobody can tell a hung controller from a healthy one without
 * asking it, so when seats run short, a claim that has long gone unanswered gives up its seat to
 * one that has not yet been tried for as long, and starts again later.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum budget_class {
	BUDGET_CHANGES,
	BUDGET_CLOUD_READS,
	BUDGET_LISTS,
	BUDGET_SUSPECT_LISTS,
	BUDGET_PROGRAM_CHANGES,
	BUDGET_PROGRAM_LISTS,
	BUDGET_PROGRAM_SUSPECT_LISTS,
	BUDGET_CLASS_COUNT,
};

/* What is known of one provider. It starts zeroed. */
struct budget_account {
	int seats;
	int64_t usual_ms; /* for an answer */
};

struct claim {
	/* Filled in by the owner. */
	enum budget_class class;
	const void *party_key; /* the same for claims that count as one party */
	struct budget_account *account;
	int lanes;    /* of its party's at a time, not counting those that are overdue */
	bool is_firm; /* it can no longer start again, so it keeps its seat */
	/* Called from the loop. Neither may ask or release. After a revocation it waits again. */
	void (*granted)(void *user);
	void (*revoked)(void *user);
	void *user;

	struct party *party;
	int64_t seated_ms; /* 0 while it waits */
	int lateness;	   /* the most that it had reached when it lost a seat */
};

void budget_ask(struct claim *claim);
/* Notes how long a seated claim took, as a measure of what is overdue for its account. */
void budget_note_answer(const struct claim *claim);
void budget_release(struct claim *claim); /* accepts one that has not asked */
