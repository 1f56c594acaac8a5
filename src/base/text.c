#include "base/text.h"

#include <stdbool.h>
#include <string.h>

#include "base/str.h"

static uint32_t unit_at(const struct buf *text, size_t at, bool big_endian)
{
	const unsigned char *pair = (const unsigned char *)text->data + at;

	return (uint32_t)pair[!big_endian] << 8 | pair[big_endian];
}

static void convert_utf16(struct buf *text, bool big_endian)
{
	struct buf utf8 = { 0 };

	for (size_t at = 0; at + 1 < text->length; at += 2) {
		uint32_t c = unit_at(text, at, big_endian);
		uint32_t low = at + 3 < text->length ? unit_at(text, at + 2, big_endian) : 0;

		if ((c & 0xfc00) == 0xd800 && (low & 0xfc00) == 0xdc00) {
			c = 0x10000 + ((c & 0x3ff) << 10 | (low & 0x3ff));
			at += 2;
		}
		buf_utf8(&utf8, c);
	}
	buf_free(text);
	*text = utf8;
}

static void unify_line_ends(struct buf *text)
{
	size_t kept = 0;

	for (size_t i = 0; i < text->length; i++) {
		if (text->data[i] != '\r')
			text->data[kept++] = text->data[i];
		else if (text->data[i + 1] != '\n')
			text->data[kept++] = '\n';
	}
	buf_truncate(text, kept);
}

int text_normalise(struct buf *text, struct err *err)
{
	if (text->length >= 2) {
		uint32_t first = unit_at(text, 0, true);
		bool big_endian = first == 0xfeff || first < 0x100;

		/* Without a mark, UTF-16 shows by the zero beside a first letter in ASCII. */
		if (big_endian || first == 0xfffe || (first & 0xff) == 0) {
			if (text->length % 2)
				return err_set(err, ERR_INVALID, "not text, or UTF-16 cut short");
			convert_utf16(text, big_endian);
		}
	}
	while (str_after(text->data, "\xef\xbb\xbf"))
		buf_consume(text, 3);
	if (memchr(buf_text(text), '\0', text->length))
		return err_set(err, ERR_INVALID, "not a text file (it holds a NUL byte)");
	/* DOS's end-of-file mark. */
	if (text->length && text->data[text->length - 1] == '\x1a')
		buf_truncate(text, text->length - 1);
	if (strchr(buf_text(text), '\r'))
		unify_line_ends(text);
	return 0;
}
