/* file.h - files of text and of secrets, on top of os_file.h. */
#pragma once

#include "sys/os_file.h"

/* As file_read, and the text is normalised (base/text.h). */
int file_read_text(const char *path, size_t max_bytes, struct buf *out, struct err *err);
/* One credential, trimmed, not empty, and noted (sys/secret.h). */
int file_read_secret(const char *path, struct buf *out, struct err *err);
