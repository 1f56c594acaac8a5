#include "sys/file.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "sys/secret.h"

#define MAX_SECRET_BYTES (64 * KIB)

int file_read_text(const char *path, size_t max_bytes, struct buf *out, struct err *err)
{
	if (file_read(path, max_bytes, out, err) < 0)
		return -1;
	return text_normalise(out, err) < 0 ? err_wrap(err, "%s", path) : 0;
}

int file_read_secret(const char *path, struct buf *out, struct err *err)
{
	if (file_read_text(path, MAX_SECRET_BYTES, out, err) < 0)
		return -1;
	while (out->length && isspace((unsigned char)out->data[out->length - 1]))
		buf_truncate(out, out->length - 1);
	buf_consume(out, strspn(buf_text(out), " \t\n"));
	if (!out->length)
		return err_set(err, ERR_CONFIG, "%s is empty", path);
	if (strchr(out->data, '\n'))
		return err_set(err, ERR_CONFIG,
			       "%s has several lines; it should hold only the secret", path);
	secret_note(out->data);
	return 0;
}
