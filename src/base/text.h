/* text.h - text files as people really save them. */
#pragma once

#include "base/buf.h"
#include "base/err.h"

/* In place: UTF-16 becomes UTF-8, a byte order mark goes, line ends become LF. Refuses binary. */
int text_normalise(struct buf *text, struct err *err);
