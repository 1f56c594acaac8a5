/* Usage: sim FIRST-SEED [COUNT [HOURS]]. HOURS of faults come before two calm ones. A single seed
 * is told in full. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "sim.h"

#define CALM_FOR_MS (2 * HOUR_MS)
#define EXIT_CRASHED 9

struct world *world;
const int group_max[GROUPS] = { 3, 3, 3, 4 };
const int group_cents[GROUPS] = { 0, 10, 30, 20 };
const int app_cores[APPS] = { 1, 3, 2 };

int roll(int sides)
{
	world->dice++;
	return (int)(str_hash((uint64_t[]){ world->seed, world->dice }, 2 * sizeof(uint64_t)) %
		     (uint64_t)sides);
}

bool misfortune(int weight)
{
	bool strikes =
		world->now_ms < world->calm_ms && roll(100000) < weight * world->fault_permille;

	world->faults += strikes;
	return strikes;
}

void note(const char *format, ...)
{
	char text[2400];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	world->trace = str_stable_hash(world->trace + (uint64_t)world->now_ms, text);
	if (world->verbose)
		fprintf(stderr, "%9.3f %s\n", (double)world->now_ms / 1000, text);
}

void violation(const char *format, ...)
{
	va_list args;

	fprintf(stderr, "seed %" PRIu64 " at %s: ", world->seed, duration_text(world->now_ms).text);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	_exit(1);
}

void maybe_crash(void)
{
	if (!misfortune(2))
		return;
	note("* kill -9");
	world->crashes++;
	_exit(EXIT_CRASHED);
}

void write_configuration(struct buf *out)
{
	static const char *const providers[] = { "rack", "civo", "civo", "hetzner" };
	static const char *const names[] = { "rack", "cheap", "dear", "singles" };

	buf_printf(
		out,
		"[burstd]\nwatch-timeout = 8m\nleader-elect-lease-duration = 5m\n"
		"max-node-provision-time = %s\nmax-node-group-backoff-duration = 10m\n"
		"scale-down-unneeded-time = 4m\nscale-down-delay-after-add = 3m\n"
		"move-back = %s\nmove-back-delay = 5m\nmax-cost-per-hour = %s\nmax-drain-parallelism = 2\n"
		"[cluster sim]\nkubeconfig = /kubeconfig\n"
		"[provider rack]\ntype = redfish\nusername = u\npassword-file = /secret\nrefresh-interval = 5m\n"
		"[provider civo]\napi-url = http://127.0.0.1:2\napi-key-file = /secret\ncluster-id = c\nregion = r\n"
		"refresh-interval = 5m\n"
		"[provider hetzner]\napi-url = http://127.0.0.1:3\ntoken-file = /secret\ncluster-name = sim\n"
		"refresh-interval = 5m\n",
		duration_text(PROVISION_MS).text, world->moves_back ? "on" : "off",
		money_text((int64_t)world->max_cents * 10000).text);
	for (int group = 0; group < GROUPS; group++) {
		buf_printf(out, "[group %s]\nprovider = %s\nmin = %d\nmax = %d\npriority = %d\n",
			   names[group], providers[group], group == CHEAP ? world->min_cheap : 0,
			   group_max[group], -group_cents[group]);
		buf_printf(out, "cost-per-hour = 0.%02d\nresources = cpu=%d\n", group_cents[group],
			   NODE_CORES);
	}
	buf_puts(out, "server-type = t\nimage = i\nlocation = l\n");
	for (int i = 0; i < group_max[RACK]; i++)
		buf_printf(out, "[machine m%d]\ngroup = rack\naddress = http://127.0.0.1:4/%d\n", i,
			   i);
}

static void create_world(uint64_t seed, int hours, bool verbose)
{
	memset(world, 0, sizeof(*world));
	world->seed = seed;
	world->verbose = verbose;
	world->now_ms = SECOND_MS;
	world->calm_ms = hours * HOUR_MS;
	world->end_ms = world->calm_ms + CALM_FOR_MS;
	world->version = 1;
	world->fault_permille = 5 << roll(4);
	world->moves_back = roll(3) == 0;
	world->keeps_last_instance = roll(2);
	world->min_cheap = roll(4) == 0;
	world->max_cents = 60 + 70 * roll(3);
	for (int i = 0; i < group_max[RACK]; i++)
		host_make(RACK, (char[]){ 'm', (char)('0' + i), '\0' });
}

static bool run_seed(void)
{
	int status;

	do {
		pid_t child = fork();

		if (child == 0)
			exit(command_run(&(struct arguments){ .config = "/burstd.conf" }));
		if (child < 0 || waitpid(child, &status, 0) < 0)
			return false;
		world->downtime_ms = roll(4) ? roll(2000) : roll(600) * SECOND_MS;
		if (WEXITSTATUS(status) == EXIT_CRASHED && roll(8) == 0) {
			note("* the state file is damaged");
			world->disk[strlen(world->disk) / 2] = '\0';
			world->lost_disk = true;
		}
	} while (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_CRASHED);
	if (status != 0)
		fprintf(stderr, "seed %" PRIu64 " failed\n", world->seed);
	return status == 0;
}

int main(int argc, char **argv)
{
	int64_t first = 1;
	int64_t count = 1;
	int64_t hours = 22;
	int64_t sums[4] = { 0 };
	uint64_t trace = 0;
	int failures = 0;

	if (argc < 2 || !str_to_int(argv[1], &first) ||
	    (argc > 2 && !str_to_int(argv[2], &count)) ||
	    (argc > 3 && !str_to_int(argv[3], &hours)))
		return 2;
	world = mmap(NULL, sizeof(*world), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	for (int64_t seed = first; seed < first + count; seed++) {
		create_world((uint64_t)seed, (int)hours, count == 1);
		failures += !run_seed();
		sums[0] += world->purchases;
		sums[1] += world->removals;
		sums[2] += world->faults;
		sums[3] += world->crashes;
		trace += world->trace;
	}
	printf("%d of %d seeds failed; %d purchases, %d removals, %d faults, %d crashes; trace %" PRIx64
	       "\n",
	       failures, (int)count, (int)sums[0], (int)sums[1], (int)sums[2], (int)sums[3], trace);
	return failures > 0;
}
