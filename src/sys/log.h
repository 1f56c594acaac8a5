/* log.h - one line for each event, on standard error. No argument can forge a line or an escape. */
#pragma once

#include <stdint.h>

#include "base/mem.h"

enum log_level {
	LOG_LEVEL_ERROR,
	LOG_LEVEL_WARNING,
	LOG_LEVEL_INFO,
	LOG_LEVEL_DEBUG,
};

enum log_format {
	LOG_FORMAT_TEXT, /* with priorities in place of times when the journal reads it */
	LOG_FORMAT_JSON,
	LOG_FORMAT_PLAIN, /* for commands: "burstd: message" */
};

/* The plain format waits for its reader. The daemon's two drop lines rather than wait. */
void log_configure(enum log_level level, enum log_format format);
void log_at(enum log_level level, const char *format, ...) PRINTF(2, 3);
int64_t log_dropped_lines(void); /* since the process began */

#define log_error(...) log_at(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_at(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_at(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_at(LOG_LEVEL_DEBUG, __VA_ARGS__)
