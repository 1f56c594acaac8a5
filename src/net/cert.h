/* cert.h - the parts of an X.509 certificate that BearSSL does not show. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "sys/os_socket.h"

struct der {
	const uint8_t *bytes;
	size_t length;
};

/* Points into the certificate. */
struct cert_facts {
	int64_t not_before_ms, not_after_ms;
	struct der public_key; /* the whole SubjectPublicKeyInfo */
	struct der names;      /* the contents of subjectAltName; may be empty */
};

bool cert_read(struct cert_facts *facts, const void *bytes, size_t length);
bool cert_has_address(const struct cert_facts *facts, const struct address *address);
void cert_list_names(const struct cert_facts *facts, struct buf *out); /* for people */
