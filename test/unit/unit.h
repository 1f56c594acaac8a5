/*
 * unit.h - the unit test harness.
 *
 * Each TEST runs in a process of its own, so it starts from clean globals, and a crash or a leak
 * fails that test alone. A failed check ends the test, also from inside a helper or a callback.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct unit_test {
	const char *file;
	const char *name;
	void (*run)(void);
	struct unit_test *next;
};

#define TEST(name)                                                                                 \
	static void test_##name(void);                                                             \
	__attribute__((constructor)) static void register_##name(void)                             \
	{                                                                                          \
		static struct unit_test test = { __FILE__, #name, test_##name, NULL };             \
		unit_register(&test);                                                              \
	}                                                                                          \
	static void test_##name(void)

#define FAIL(...) unit_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define CHECK_INT(got, want)                                                                       \
	unit_check_int(__FILE__, __LINE__, #got, (int64_t)(got), (int64_t)(want))
/* Either string may be NULL. */
#define CHECK_STR(got, want) unit_check_str(__FILE__, __LINE__, #got, got, want)
#define CHECK_HAS(text, part) unit_check_has(__FILE__, __LINE__, #text, text, part)

void unit_register(struct unit_test *test);
_Noreturn void unit_fail(const char *file, int line, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void unit_check_int(const char *file, int line, const char *what, int64_t got, int64_t want);
void unit_check_str(const char *file, int line, const char *what, const char *got,
		    const char *want);
void unit_check_has(const char *file, int line, const char *what, const char *text,
		    const char *part);
