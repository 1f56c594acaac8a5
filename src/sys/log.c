#include "sys/log.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/buf.h"
#include "base/units.h"
#include "sys/loop.h"
#include "sys/os.h"
#include "sys/secret.h"
#include "sys/spool.h"

#define LONGEST_MESSAGE 2048

static const struct {
	const char *name;
	int priority; /* syslog's */
} levels[] = {
	[LOG_LEVEL_ERROR] = { "error", 3 },
	[LOG_LEVEL_WARNING] = { "warning", 4 },
	[LOG_LEVEL_INFO] = { "info", 6 },
	[LOG_LEVEL_DEBUG] = { "debug", 7 },
};

static enum log_level shown_level = LOG_LEVEL_WARNING;
static enum log_format chosen_format = LOG_FORMAT_PLAIN;
static int64_t dropped_lines, reported_lines;

void log_configure(enum log_level level, enum log_format format)
{
	shown_level = level;
	chosen_format = format;
}

static void begin_text_line(struct buf *line, enum log_level level)
{
	if (chosen_format == LOG_FORMAT_PLAIN) {
		buf_puts(line, "burstd: ");
	} else if (os_getenv("JOURNAL_STREAM")) {
		buf_printf(line, "<%d>", levels[level].priority);
	} else {
		buf_printf(line, "%s ", date_text(wall_ms()).text);
		if (level != LOG_LEVEL_INFO)
			buf_printf(line, "%s: ", levels[level].name);
	}
}

static void format_line(struct buf *line, enum log_level level, const char *message)
{
	buf_truncate(line, 0);
	if (chosen_format == LOG_FORMAT_JSON) {
		buf_printf(line, "{\"time\":\"%s\",\"level\":\"%s\",\"message\":",
			   date_text_micro(wall_ms()).text, levels[level].name);
		buf_json_string(line, message);
		buf_putc(line, '}');
	} else {
		begin_text_line(line, level);
		buf_printable(line, message);
	}
	buf_putc(line, '\n');
}

static void report_dropped(void);

static void emit(enum log_level level, char *message)
{
	struct buf line = { 0 };

	format_line(&line, level, message);
	if (chosen_format == LOG_FORMAT_PLAIN) {
		os_write_all(2, line.data, line.length);
	} else {
		/* Only escapes can make it so long. */
		while (line.length > SPOOL_LONGEST_LINE) {
			message[strlen(message) * 3 / 4] = '\0';
			format_line(&line, level, message);
		}
		dropped_lines += !spool_add(line.data, line.length, report_dropped);
	}
	buf_free(&line);
}

static void report_dropped(void)
{
	char message[80];

	snprintf(message, sizeof(message),
		 "dropped %" PRId64 " lines of the log: it was not being read",
		 dropped_lines - reported_lines);
	reported_lines = dropped_lines;
	emit(LOG_LEVEL_WARNING, message);
}

void log_at(enum log_level level, const char *format, ...)
{
	char message[LONGEST_MESSAGE];
	va_list args;

	if (level > shown_level)
		return;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	secret_scrub(message);
	emit(level, message);
}

int64_t log_dropped_lines(void)
{
	return dropped_lines;
}
