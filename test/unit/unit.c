/* unit.c - runs every test, or those whose file or name contains the argument. */
#include "unit.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only there to end a hang; long enough for an emulated CPU on a busy host. */
#define TEST_TIMEOUT_S 300

static struct unit_test *tests;
static struct unit_test **tests_end = &tests;

void unit_register(struct unit_test *test)
{
	*tests_end = test;
	tests_end = &test->next;
}

void unit_fail(const char *file, int line, const char *format, ...)
{
	va_list args;

	fflush(stdout);
	fprintf(stderr, "%s:%d: ", file, line);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	/* Skips the leak report, which would bury the message. */
	_exit(1);
}

void unit_check_int(const char *file, int line, const char *what, int64_t got, int64_t want)
{
	if (got != want)
		unit_fail(file, line, "%s is %" PRId64 ", want %" PRId64, what, got, want);
}

static const char *shown(const char *text)
{
	return text ? text : "(null)";
}

void unit_check_str(const char *file, int line, const char *what, const char *got, const char *want)
{
	bool same = got && want ? strcmp(got, want) == 0 : got == want;

	if (!same)
		unit_fail(file, line, "%s is \"%s\", want \"%s\"", what, shown(got), shown(want));
}

void unit_check_has(const char *file, int line, const char *what, const char *text,
		    const char *part)
{
	if (!text || !strstr(text, part))
		unit_fail(file, line, "%s is \"%s\", which lacks \"%s\"", what, shown(text), part);
}

static bool passes(const struct unit_test *test)
{
	int status;
	pid_t child;

	fflush(stdout);
	child = fork();
	if (child == 0) {
		alarm(TEST_TIMEOUT_S);
		test->run();
		exit(0);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0) {
		perror(test->name);
		return false;
	}
	if (WIFSIGNALED(status))
		fprintf(stderr, "%s: %s\n", test->name, strsignal(WTERMSIG(status)));
	return status == 0;
}

int main(int argc, char **argv)
{
	const char *filter = argc > 1 ? argv[1] : "";
	int good = 0;
	int bad = 0;

	for (const struct unit_test *test = tests; test; test = test->next) {
		if (!strstr(test->file, filter) && !strstr(test->name, filter))
			continue;
		if (passes(test)) {
			good++;
		} else {
			printf("FAIL %s: %s\n", test->file, test->name);
			bad++;
		}
	}
	if (good + bad == 0) {
		fprintf(stderr, "no unit test matches \"%s\"\n", filter);
		return 1;
	}
	printf("unit tests: %d ok, %d not ok\n", good, bad);
	return bad > 0;
}
