#include "net/dns_packet.h"

#include <ctype.h>
#include <string.h>

#define HEADER_BYTES 12
#define RECORD_HEAD_BYTES 10
#define LONGEST_LABEL 63
#define LONGEST_NAME 253
#define FLAG_RESPONSE 0x80
#define FLAG_TRUNCATED 0x02
#define NO_SUCH_NAME 3

static unsigned read16(const uint8_t *at)
{
	return (unsigned)at[0] << 8 | at[1];
}

bool dns_write_question(struct buf *packet, uint16_t id, const char *name, enum dns_type type)
{
	const uint8_t header[HEADER_BYTES] = { (uint8_t)(id >> 8), (uint8_t)id, 1, 0, 0, 1 };
	const uint8_t ending[] = { 0, 0, (uint8_t)type, 0, 1 };

	if (strlen(name) > LONGEST_NAME)
		return false;
	buf_truncate(packet, 0);
	buf_add(packet, header, sizeof(header));
	while (*name) {
		size_t length = strcspn(name, ".");

		if (!length || length > LONGEST_LABEL)
			return false;
		buf_putc(packet, (char)length);
		buf_add(packet, name, length);
		name += length + (name[length] == '.');
	}
	buf_add(packet, ending, sizeof(ending));
	return true;
}

static bool answers(const struct buf *question, const uint8_t *packet, size_t length)
{
	if (length < question->length || memcmp(packet, question->data, 2) != 0 ||
	    !(packet[2] & FLAG_RESPONSE) || read16(packet + 4) != 1)
		return false;
	for (size_t i = HEADER_BYTES; i < question->length; i++) {
		if (tolower(packet[i]) != tolower((unsigned char)question->data[i]))
			return false;
	}
	return true;
}

/* The result may lie past the end. */
static size_t after_name(const uint8_t *packet, size_t length, size_t at)
{
	while (at < length && packet[at] && packet[at] <= LONGEST_LABEL)
		at += packet[at] + 1U;
	return at + (at < length && packet[at] ? 2 : 1);
}

enum dns_verdict dns_read_answer(const struct buf *question, const uint8_t *packet, size_t length,
				 struct dns_addresses *found)
{
	unsigned type = read16((const uint8_t *)question->data + question->length - 4);
	size_t address_bytes = type == DNS_A ? 4 : 16;
	size_t at = question->length;

	if (!answers(question, packet, length))
		return DNS_NOT_OURS;
	if ((packet[3] & 0x0f) != 0)
		return (packet[3] & 0x0f) == NO_SUCH_NAME ? DNS_ANSWERED : DNS_SERVER_FAILED;
	/* A resolver has followed any aliases, so every address in the answer is the name's. */
	for (unsigned left = read16(packet + 6); left && found->count < DNS_MAX_ADDRESSES; left--) {
		size_t head = after_name(packet, length, at);
		size_t data = head + RECORD_HEAD_BYTES;

		if (data > length || data + read16(packet + head + 8) > length)
			break;
		at = data + read16(packet + head + 8);
		if (read16(packet + head) == type && at - data == address_bytes) {
			struct address *address = &found->items[found->count++];

			address->length = (uint8_t)address_bytes;
			memcpy(address->bytes, packet + data, address_bytes);
		}
	}
	return !found->count && packet[2] & FLAG_TRUNCATED ? DNS_SERVER_FAILED : DNS_ANSWERED;
}
