/* log.h - one line for each event, on standard error. No argument can forge a line or an escape. */
#pragma once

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

void log_configure(enum log_level level, enum log_format format);
void log_error(const char *format, ...) PRINTF(1, 2);
void log_warning(const char *format, ...) PRINTF(1, 2);
void log_info(const char *format, ...) PRINTF(1, 2);
void log_debug(const char *format, ...) PRINTF(1, 2);
