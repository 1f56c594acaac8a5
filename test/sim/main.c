/* The real daemon in a simulated world. */
#include <stdio.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/str.h"
#include "dice.h"
#include "journal.h"
#include "mischief.h"
#include "run.h"
#include "scenarios.h"
#include "summary.h"
#include "world.h"

#define EXIT_USAGE 2
#define USUAL_MINUTES 20

static const char usage[] =
	"usage: sim [-v] [-o FAULTS] [-w FAULTS] [-x FAULTS] FIRST-SEED [COUNT [MINUTES]]\n"
	"       sim [-v] SCENARIO | scenarios | list\n"
	"A seed has MINUTES of work and faults, and then settles. A single run is told in full.\n"
	"  -v  also show every request and reply, and the daemons' files after a failure\n"
	"  -o  a seed draws its faults only from these (with commas)\n"
	"  -w  it has these, whatever it draws\n"
	"  -x  it has none of these\n"
	"faults:";

struct options {
	bool shows_requests;
	unsigned only, with, without;
	int64_t first, count, minutes;
};

static void begin(const struct options *options, const char *prefix, const char *name, bool alone)
{
	world_reset();
	snprintf(world->title, sizeof(world->title), "%s%s", prefix, name);
	world->verbose = alone;
	world->shows_requests = alone && options->shows_requests;
	run_begin();
}

/* From a few kinds to many, so that the common faults do not always mask the rare. */
static void draw_faults(const struct options *options)
{
	int eighths = 1 + roll(4);
	struct buf names = { 0 };

	for (int fault = 0; fault < FAULTS; fault++)
		world->faults |= (unsigned)(roll(8) < eighths) << fault;
	world->faults = ((world->faults & options->only) | options->with) & ~options->without;
	for (int fault = 0; fault < FAULTS; fault++) {
		if (fault_is_on((enum fault)fault))
			buf_printf(&names, " %s", fault_names[fault]);
	}
	note("* faults:%s", buf_text(&names));
	buf_free(&names);
}

static void run_seed(const struct options *options, int64_t seed)
{
	char name[24];

	snprintf(name, sizeof(name), "%lld", (long long)seed);
	begin(options, "seed ", name, options->count == 1);
	world->dice = str_stable_hash(1, name);
	draw_faults(options);
	mischief_furnish();
	run_for(options->minutes * MINUTE_MS);
	run_end();
	summary_add(name);
}

/* Returns whether the word names any. */
static bool run_scenarios(const struct options *options, const char *word)
{
	bool is_known = false;

	for (const struct scenario *scenario = scenarios; scenario->name; scenario++) {
		if (!str_among(word, NAMES(scenario->name, "scenarios")))
			continue;
		is_known = true;
		begin(options, "", scenario->name, str_eq(word, scenario->name));
		world->boot_ms = MINUTE_MS;
		scenario->play();
		run_end();
		summary_add(scenario->name);
	}
	return is_known;
}

static bool parse_faults(const char *text, unsigned *set)
{
	struct arena arena = { 0 };
	struct strings names = str_split(&arena, text, ',');
	size_t found = 0;

	*set = 0;
	for (int fault = 0; fault < FAULTS; fault++) {
		if (strings_have(&names, fault_names[fault])) {
			*set |= 1U << fault;
			found++;
		}
	}
	arena_free(&arena);
	return found == names.count;
}

static bool parse_options(int argc, char **argv, struct options *options)
{
	bool is_valid = true;
	int letter;

	while (is_valid && (letter = getopt(argc, argv, "vo:w:x:")) != -1) {
		if (letter == 'v')
			options->shows_requests = true;
		else if (letter == 'o')
			is_valid = parse_faults(optarg, &options->only);
		else if (letter == 'w')
			is_valid = parse_faults(optarg, &options->with);
		else
			is_valid = letter == 'x' && parse_faults(optarg, &options->without);
	}
	return is_valid && optind < argc && argc - optind <= 3 &&
	       (optind + 1 >= argc || str_to_int(argv[optind + 1], &options->count)) &&
	       (optind + 2 >= argc || str_to_int(argv[optind + 2], &options->minutes));
}

static int explain_usage(void)
{
	fputs(usage, stderr);
	for (int fault = 0; fault < FAULTS; fault++)
		fprintf(stderr, " %s", fault_names[fault]);
	fputc('\n', stderr);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	struct options options = { .only = ~0U, .count = 1, .minutes = USUAL_MINUTES };

	if (!parse_options(argc, argv, &options))
		return explain_usage();
	if (str_eq(argv[optind], "list")) {
		for (const struct scenario *scenario = scenarios; scenario->name; scenario++)
			puts(scenario->name);
		return 0;
	}
	if (str_to_int(argv[optind], &options.first)) {
		for (int64_t i = 0; i < options.count; i++)
			run_seed(&options, options.first + i);
	} else if (!run_scenarios(&options, argv[optind])) {
		return explain_usage();
	}
	return summary_print() ? 0 : 1;
}
