/* tls_config.h - what the TLS sources share. Nothing else sees BearSSL's protocol types. */
#pragma once

#include <bearssl.h>

#include "base/vec.h"
#include "net/cert.h"
#include "net/tls.h"

#define TLS_PIN_PREFIX "sha256:"
#define TLS_PIN_BYTES (sizeof(TLS_PIN_PREFIX) + 64)

struct tls_config {
	int holders;
	struct arena arena;
	const char *pin;
	const char *server_name;
	bool suggest_pin;
	bool has_own_anchors; /* otherwise they are the system's */
	VEC(br_x509_trust_anchor) anchors;
	VEC(br_x509_certificate) chain;
	br_skey_decoder_context *key;
};

/* The system's bundle, read when first needed and again when it changes. The caller holds it. */
struct tls_config *tls_system_config(struct err *err);

/* BearSSL's validator, wrapped to add addresses, pins and a sentence for each refusal. */
struct tls_validator {
	const br_x509_class *vtable;
	const struct tls_config *config;
	char name[256];
	struct buf leaf;
	int certificates;
	union {
		br_x509_minimal_context chain;
		br_x509_decoder_context pinned;
	};
};

void tls_validator_init(struct tls_validator *validator, const struct tls_config *config,
			const char *name);
void tls_validator_explain(const struct tls_validator *validator, int code, struct err *err);
