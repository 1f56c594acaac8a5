/* cli.h - the commands. Each returns the exit status. */
#pragma once

#include "ctl/ctl.h"

enum {
	EXIT_FAILED = 1,
	EXIT_MISUSE = 2, /* wrong usage or configuration */
};

struct arguments {
	const char *config;
	struct strings files;
	const char *cluster;
	const char *operand;
	bool dry_run, offline, json, live;
};

int command_run(const struct arguments *arguments);
int command_check(const struct arguments *arguments);
int command_plan(const struct arguments *arguments);
int command_status(const struct arguments *arguments);
int command_why(const struct arguments *arguments);
int command_import(const struct arguments *arguments);

/* output.c. Text from outside cannot break the line or reach the terminal as an escape. */
void print_line(const char *format, ...) PRINTF(1, 2);
void print_json(struct json_writer *w); /* and frees it */

/* Columns as wide as their widest cell. A zeroed one is empty. */
struct text_table {
	struct arena arena;
	VEC(struct strings) rows;
};
void table_row(struct text_table *table);
void table_cell(struct text_table *table, const char *format, ...) PRINTF(2, 3);
void table_print(struct text_table *table); /* and empties it */

/* once.c */
/* NULL, after printing its errors, if the file has any. */
struct config *load_config(const char *path, enum config_use use);
/*
 * Makes one plan, from the live clusters or from the files given, and hands it to ctl->show.
 * Returns an exit status.
 */
int plan_once(struct ctl *ctl, const struct arguments *arguments);
void write_pod_verdict(struct json_writer *w, const struct ctl *ctl,
		       const struct pod_verdict *verdict);
void print_group_reasons(const struct ctl *ctl, const struct pod_verdict *verdict);
