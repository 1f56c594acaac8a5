/* dns_packet.h - DNS questions and answers as bytes (RFC 1035). */
#pragma once

#include "base/buf.h"
#include "sys/os_socket.h"

#define DNS_MAX_ADDRESSES 8

enum dns_type {
	DNS_A = 1,
	DNS_AAAA = 28,
};

enum dns_verdict {
	DNS_NOT_OURS, /* malformed, or an answer to something else */
	DNS_ANSWERED, /* with any number of addresses, none included */
	DNS_SERVER_FAILED,
};

struct dns_addresses {
	struct address items[DNS_MAX_ADDRESSES];
	size_t count;
};

/* False if the name cannot be written in DNS. */
bool dns_write_question(struct buf *packet, uint16_t id, const char *name, enum dns_type type);
enum dns_verdict dns_read_answer(const struct buf *question, const uint8_t *packet, size_t length,
				 struct dns_addresses *found);
