#include "summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "dice.h"
#include "journal.h"
#include "world.h"

#define EXAMPLES 6

static struct {
	int runs, failures;
	struct tally_of_seed tally;
	int64_t simulated_ms;
	uint64_t trace;
	struct {
		int failures;
		char examples[EXAMPLES * sizeof(world->title) + 1]; /* the first to fail */
	} rules[RULES];
	struct {
		int runs, failures;
	} faults[FAULTS];
} sums;

void summary_add(const char *name)
{
	int rule = world->broken_rule;

	sums.runs++;
	sums.failures += rule != RULE_NONE;
	sums.tally.purchases += world->tally.purchases;
	sums.tally.removals += world->tally.removals;
	sums.tally.faults += world->tally.faults;
	sums.tally.crashes += world->tally.crashes;
	sums.simulated_ms += world->now_ms;
	sums.trace += world->trace;
	if (rule && sums.rules[rule].failures++ < EXAMPLES)
		snprintf(strchr(sums.rules[rule].examples, '\0'), sizeof(world->title), " %s",
			 name);
	for (int fault = 0; fault < FAULTS; fault++) {
		sums.faults[fault].runs += fault_is_on((enum fault)fault);
		sums.faults[fault].failures += rule && fault_is_on((enum fault)fault);
	}
}

static void print_failures(void)
{
	printf("%-10s %6s  first\n", "rule", "failed");
	for (int rule = 0; rule < RULES; rule++) {
		if (sums.rules[rule].failures)
			printf("%-10s %6d %s\n", rule_names[rule], sums.rules[rule].failures,
			       sums.rules[rule].examples);
	}
	for (int fault = 0; fault < FAULTS; fault++) {
		if (sums.faults[fault].failures)
			printf("with %-10s %5d of %5d failed (%d%%)\n", fault_names[fault],
			       sums.faults[fault].failures, sums.faults[fault].runs,
			       100 * sums.faults[fault].failures / sums.faults[fault].runs);
	}
}

bool summary_print(void)
{
	printf("%d of %d runs failed; %d purchases, %d removals, %d faults, %d crashes, %d hours; "
	       "trace %" PRIx64 "\n",
	       sums.failures, sums.runs, sums.tally.purchases, sums.tally.removals,
	       sums.tally.faults, sums.tally.crashes, (int)(sums.simulated_ms / HOUR_MS),
	       sums.trace);
	if (sums.failures && sums.runs > 1)
		print_failures();
	return !sums.failures;
}
