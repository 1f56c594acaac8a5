/* tls.h - whom a TLS client trusts and who it is. Certificates are always verified. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buf.h"
#include "base/err.h"

struct tls_options {
	/* The first one given is what is trusted; with none, the system's bundle. */
	const char *pin; /* "sha256:HEX" of the server's public key; replaces every other check */
	const char *ca_pem;
	const char *ca_file;
	const char *server_name; /* verified in place of the URL's host */
	const char *client_cert_pem;
	const char *client_key_pem;
	bool suggest_pin; /* a refused certificate's error gives the pin that would admit it */
};

/* Copies what it needs. Connections hold their own reference, so it may be released at any time. */
struct tls_config *tls_config_new(const struct tls_options *options, struct err *err);
void tls_config_release(struct tls_config *config);	       /* accepts NULL */
struct tls_config *tls_config_hold(struct tls_config *config); /* likewise */
bool tls_pin_is_valid(const char *pin);

/* One connection's engine: bytes in, bytes out, and the caller owns the socket. */

/* A NULL config trusts the system's bundle. */
struct tls *tls_new(struct tls_config *config, const char *host, struct err *err);
void tls_free(struct tls *tls); /* accepts NULL */

/* Each pair lends a buffer (NULL if there is none now), then hears how much of it was used. */
void *tls_wire_room(struct tls *tls, size_t *room);
void tls_wire_received(struct tls *tls, size_t length);
const void *tls_wire_pending(struct tls *tls, size_t *length);
void tls_wire_sent(struct tls *tls, size_t length);
const void *tls_plain_pending(struct tls *tls, size_t *length);
void tls_plain_consumed(struct tls *tls, size_t length);
/* Returns how much was taken: nothing until the server is verified. */
size_t tls_write(struct tls *tls, const void *bytes, size_t length);

bool tls_established(const struct tls *tls);
/* 0 while it lives, 1 after an orderly end, -1 after a failure. */
int tls_outcome(struct tls *tls, struct err *err);
