/*
 * conf.h - the key tables that give a configuration file its meaning. A key is one row, which
 * drives parsing, the default and the reference manual.
 */
#pragma once

#include "base/conf_file.h"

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

/* Fills the targets; reports unknown keys (with the nearest name), bad values and missing keys. */
void conf_apply(struct conf *conf, const struct conf_section *section,
		const struct conf_table *tables, size_t table_count);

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
