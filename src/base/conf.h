/*
 * conf.h - the configuration file's syntax, and the key tables that give it meaning. A key is one
 * row, which drives parsing, the default and the reference manual. Reading goes on after an
 * error, so that the user sees all of them at once.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/vec.h"

struct conf_entry {
	const char *key;   /* lower case, with "-" for "_" */
	const char *value; /* NULL if it could not be read, which has been reported */
	int line;
};

struct conf_section {
	const char *kind; /* lower case: "group" in [group web] */
	const char *name; /* NULL in [burstd] */
	int line;
	VEC(struct conf_entry) entries;
};

struct conf_mistake {
	int line;
	const char *text; /* "path:line: cause" */
};

/* The caller fills in the first four members. Everything parsed lives in the arena. */
struct conf {
	struct arena *arena;
	const char *path;
	const char *folder; /* where relative paths start */
	const char *(*getenv)(const char *name);
	VEC(struct conf_section) sections;
	VEC(struct conf_mistake) errors; /* in order of line */
};

/* Stores what `text` means in `field`. The error says what is allowed. */
typedef int conf_parser(struct conf *conf, const char *text, void *field, struct err *err);

struct conf_key {
	const char *name; /* NULL ends a table */
	conf_parser *parse;
	size_t offset;
	const char *env;    /* read when the file lacks the key */
	const char *preset; /* parsed when both lack it; without one the field is left alone */
	bool required;
	bool secret; /* the value is never quoted in an error */
	const char *help;
};

/* The first three members of a row. */
#define CONF_KEY(key, parser, type, member)                                                        \
	.name = (key), .parse = (parser), .offset = offsetof(type, member)

/* One section may feed several structures. A table whose keys are NULL is passed over. */
struct conf_table {
	const struct conf_key *keys;
	void *target;
	bool inherited; /* the target already holds defaults: presets are not applied */
};

/* Splits normalised text into sections and expands ${NAME}. Reports duplicates. */
void conf_parse(struct conf *conf, const char *text);
/* Fills the targets; reports unknown keys (with the nearest name), bad values and missing keys. */
void conf_apply(struct conf *conf, const struct conf_section *section,
		const struct conf_table *tables, size_t table_count);

const struct conf_entry *conf_find(const struct conf_section *section, const char *key);
/* The key's line, or the section's if the key is not there. */
int conf_line(const struct conf_section *section, const char *key);
/* Line 0 stands for the whole file. */
void conf_error(struct conf *conf, int line, const char *format, ...) PRINTF(3, 4);
/* For parsers of enumerations: the index of text among NULL-ended names, in any case, or -1. */
int conf_choice(const char *text, const char *const *names, struct err *err);

conf_parser conf_string;      /* const char * */
conf_parser conf_path;	      /* const char *, joined to the file's folder */
conf_parser conf_list;	      /* struct strings, separated by commas */
conf_parser conf_command;     /* struct strings: words, with shell-like quotes but no shell */
conf_parser conf_bool;	      /* bool: yes, no, true, false, on, off */
conf_parser conf_int;	      /* int */
conf_parser conf_count;	      /* int, 0 or more */
conf_parser conf_duration_ms; /* int64_t */
conf_parser conf_period_ms;   /* the same, for what repeats: not zero */
conf_parser conf_money;	      /* int64_t millionths */
conf_parser conf_permille;    /* int, 0 to 1000, from "0.5" or "50%" */
