#include "net/cert.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"

#define MAX_LISTED_BYTES 160

enum {
	TAG_BOOLEAN = 0x01,
	TAG_INTEGER = 0x02,
	TAG_OCTETS = 0x04,
	TAG_OID = 0x06,
	TAG_UTC_TIME = 0x17,
	TAG_GENERAL_TIME = 0x18,
	TAG_SEQUENCE = 0x30,
	TAG_DNS_NAME = 0x82,
	TAG_IP_ADDRESS = 0x87,
	TAG_VERSION = 0xa0,
	TAG_EXTENSIONS = 0xa3,
};

/* Takes one element off the front. Returns its tag, or 0 at the end or if it is malformed. */
static int take_any(struct der *from, struct der *contents)
{
	size_t head = 2;
	size_t length;
	int tag;

	if (from->length < head)
		return 0;
	tag = from->bytes[0];
	length = from->bytes[1];
	if (length & 0x80) {
		head += length & 0x7f;
		if (head < 3 || head > 5 || head > from->length)
			return 0;
		length = 0;
		for (size_t i = 2; i < head; i++)
			length = length << 8 | from->bytes[i];
	}
	if (length > from->length - head)
		return 0;
	*contents = (struct der){ from->bytes + head, length };
	*from = (struct der){ contents->bytes + length, from->length - head - length };
	return tag;
}

/* Takes the next element only if it has this tag. */
static bool take(struct der *from, int tag, struct der *contents)
{
	return from->length && from->bytes[0] == tag && take_any(from, contents);
}

static bool take_time(struct der *from, int64_t *unix_ms)
{
	struct der time;
	int tag = take_any(from, &time);
	const char *digits;
	const char *century;
	char text[32];

	if (tag == TAG_UTC_TIME && time.length == 13) {
		digits = (const char *)time.bytes;
		century = *digits < '5' ? "20" : "19";
	} else if (tag == TAG_GENERAL_TIME && time.length == 15) {
		century = (const char *)time.bytes;
		digits = century + 2;
	} else {
		return false;
	}
	snprintf(text, sizeof(text), "%.2s%.2s-%.2s-%.2sT%.2s:%.2s:%.2sZ", century, digits,
		 digits + 2, digits + 4, digits + 6, digits + 8, digits + 10);
	return date_parse(text, unix_ms);
}

static void find_names(struct der wrapper, struct der *names)
{
	static const uint8_t subject_alt_name[] = { 0x55, 0x1d, 0x11 };
	struct der list = { 0 };
	struct der extension;
	struct der field;

	take(&wrapper, TAG_SEQUENCE, &list);
	while (take(&list, TAG_SEQUENCE, &extension)) {
		if (!take(&extension, TAG_OID, &field) ||
		    field.length != sizeof(subject_alt_name) ||
		    memcmp(field.bytes, subject_alt_name, field.length) != 0)
			continue;
		take(&extension, TAG_BOOLEAN, &field);
		if (take(&extension, TAG_OCTETS, &field))
			take(&field, TAG_SEQUENCE, names);
	}
}

bool cert_read(struct cert_facts *facts, const void *bytes, size_t length)
{
	struct der input = { bytes, length };
	struct der whole;
	struct der signed_part;
	struct der validity;
	struct der passed;

	*facts = (struct cert_facts){ 0 };
	if (!take(&input, TAG_SEQUENCE, &whole) || !take(&whole, TAG_SEQUENCE, &signed_part))
		return false;
	take(&signed_part, TAG_VERSION, &passed);
	/* The serial number, the algorithm, the issuer, the validity and the subject. */
	if (!take(&signed_part, TAG_INTEGER, &passed) ||
	    !take(&signed_part, TAG_SEQUENCE, &passed) ||
	    !take(&signed_part, TAG_SEQUENCE, &passed) ||
	    !take(&signed_part, TAG_SEQUENCE, &validity) ||
	    !take(&signed_part, TAG_SEQUENCE, &passed))
		return false;
	facts->public_key.bytes = signed_part.bytes;
	if (!take(&signed_part, TAG_SEQUENCE, &passed))
		return false;
	facts->public_key.length = (size_t)(signed_part.bytes - facts->public_key.bytes);
	for (int tag; (tag = take_any(&signed_part, &passed));) {
		if (tag == TAG_EXTENSIONS)
			find_names(passed, &facts->names);
	}
	return take_time(&validity, &facts->not_before_ms) &&
	       take_time(&validity, &facts->not_after_ms);
}

bool cert_has_address(const struct cert_facts *facts, const struct address *address)
{
	struct der names = facts->names;
	struct der name;

	for (int tag; (tag = take_any(&names, &name));) {
		if (tag == TAG_IP_ADDRESS && name.length == address->length &&
		    memcmp(name.bytes, address->bytes, name.length) == 0)
			return true;
	}
	return false;
}

void cert_list_names(const struct cert_facts *facts, struct buf *out)
{
	struct der names = facts->names;
	struct der name;
	char text[INET6_ADDRSTRLEN];

	for (int tag; (tag = take_any(&names, &name)) && out->length < MAX_LISTED_BYTES;) {
		if (tag == TAG_DNS_NAME) {
			buf_separate(out, ", ");
			buf_add(out, name.bytes, MIN(name.length, MAX_LISTED_BYTES));
		} else if (tag == TAG_IP_ADDRESS && (name.length == 4 || name.length == 16)) {
			inet_ntop(name.length == 4 ? AF_INET : AF_INET6, name.bytes, text,
				  sizeof(text));
			buf_separate(out, ", ");
			buf_puts(out, text);
		}
	}
}
