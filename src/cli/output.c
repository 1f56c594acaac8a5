#include "cli/output.h"

#include <string.h>

#include "base/str.h"
#include "sys/os.h"
#include "sys/secret.h"

#define MAX_COLUMNS 16

void print_line(const char *format, ...)
{
	struct buf raw = { 0 };
	struct buf line = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&raw, format, args);
	va_end(args);
	secret_scrub(raw.data);
	buf_printable(&line, raw.data);
	buf_putc(&line, '\n');
	os_write_all(1, line.data, line.length);
	buf_free(&raw);
	buf_free(&line);
}

void print_json(struct json_writer *w)
{
	os_write_all(1, w->out.data, w->out.length);
	buf_free(&w->out);
}

void table_row(struct text_table *table)
{
	(void)VEC_ADD_IN(&table->arena, &table->rows);
}

void table_cell(struct text_table *table, const char *format, ...)
{
	struct strings *row = &table->rows.items[table->rows.count - 1];
	va_list args;

	va_start(args, format);
	if (row->count < MAX_COLUMNS)
		*VEC_ADD_IN(&table->arena, row) = arena_vprintf(&table->arena, format, args);
	va_end(args);
}

void table_print(struct text_table *table)
{
	size_t widths[MAX_COLUMNS] = { 0 };

	VEC_EACH(row, &table->rows) {
		for (size_t i = 0; i + 1 < row->count; i++)
			widths[i] = MAX(widths[i], strlen(row->items[i]));
	}
	VEC_EACH(row, &table->rows) {
		struct buf line = { 0 };

		for (size_t i = 0; i < row->count; i++)
			buf_printf(&line, "%-*s", (int)widths[i] + 2, row->items[i]);
		while (str_ends(line.data, " "))
			buf_truncate(&line, line.length - 1);
		print_line("%s", buf_text(&line));
		buf_free(&line);
	}
	arena_free(&table->arena);
	*table = (struct text_table){ 0 };
}
