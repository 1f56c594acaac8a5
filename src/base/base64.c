#include "base/base64.h"

#include <ctype.h>
#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buf *out, const void *bytes, size_t length)
{
	const unsigned char *in = bytes;

	for (size_t at = 0; at < length; at += 3) {
		size_t have = MIN(length - at, 3);
		uint32_t group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (i < have ? in[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			buf_putc(out,
				 (char)(i <= have ? alphabet[group >> (18 - 6 * i) & 63] : '='));
	}
}

bool base64_decode(struct buf *out, const char *text, size_t length)
{
	uint32_t bits = 0;
	int bit_count = 0;
	bool padded = false;

	for (size_t i = 0; i < length; i++) {
		const char *letter = text[i] ? strchr(alphabet, text[i]) : NULL;

		padded |= text[i] == '=';
		if (text[i] == '=' || isspace((unsigned char)text[i]))
			continue;
		if (!letter || padded)
			return false;
		bits = (bits << 6 | (uint32_t)(letter - alphabet)) & 0xffff;
		bit_count += 6;
		if (bit_count >= 8) {
			bit_count -= 8;
			buf_putc(out, (char)(bits >> bit_count));
		}
	}
	return bit_count < 6;
}
