/* output.h - printing. Text from outside cannot break the line or reach the terminal as an escape.
 */
#pragma once

#include "base/json_write.h"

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
