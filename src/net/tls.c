#include "net/tls.h"

#include <stdlib.h>
#include <string.h>

#include "net/tls_validator.h"
#include "net/url.h"
#include "sys/os.h"

struct tls {
	br_ssl_client_context client;
	struct tls_validator validator;
	struct tls_config *config, *trust;
	bool established;
	unsigned char *records; /* not zeroed, so the pages that are never used cost nothing */
};

static void choose_suites(br_ssl_engine_context *engine)
{
	uint16_t suites[] = {
		BR_TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,
		BR_TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
		BR_TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,
		BR_TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
		BR_TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,
		BR_TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,
		/* For old server controllers. */
		BR_TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256,
		BR_TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA384,
		BR_TLS_RSA_WITH_AES_128_GCM_SHA256,
		BR_TLS_RSA_WITH_AES_256_GCM_SHA384,
	};

	/* AES is the faster only where the CPU has instructions for it. */
	for (size_t i = 0; i < 2 && br_aes_x86ni_ctr_get_vtable(); i++) {
		uint16_t chacha = suites[i];

		suites[i] = suites[i + 2];
		suites[i + 2] = chacha;
	}
	br_ssl_engine_set_suites(engine, suites, COUNT(suites));
}

static void offer_identity(br_ssl_client_context *client, const struct tls_config *config)
{
	if (br_skey_decoder_key_type(config->key) == BR_KEYTYPE_RSA)
		br_ssl_client_set_single_rsa(client, config->chain.items, config->chain.count,
					     br_skey_decoder_get_rsa(config->key),
					     br_rsa_pkcs1_sign_get_default());
	else
		br_ssl_client_set_single_ec(client, config->chain.items, config->chain.count,
					    br_skey_decoder_get_ec(config->key), BR_KEYTYPE_SIGN, 0,
					    br_ec_get_default(), br_ecdsa_sign_asn1_get_default());
}

struct tls *tls_new(struct tls_config *config, const char *host, struct err *err)
{
	bool trusts_system = !config || !config->has_own_anchors;
	struct tls_config *trust = trusts_system ? tls_system_config(err) : tls_config_hold(config);
	br_ssl_engine_context *engine;
	unsigned char seed[32];
	struct address address;
	const char *name;
	struct tls *tls;

	if (!trust)
		return NULL;
	tls = xcalloc(1, sizeof(*tls));
	tls->trust = trust;
	tls->config = config = tls_config_hold(config ? config : trust);
	tls->records = xreallocarray(NULL, BR_SSL_BUFSIZE_BIDI, 1);
	engine = &tls->client.eng;

	br_ssl_client_init_full(&tls->client, &tls->validator.chain, trust->anchors.items,
				trust->anchors.count);
	tls_validator_init(&tls->validator, config,
			   config->server_name ? config->server_name : host);
	br_ssl_engine_set_x509(engine, &tls->validator.vtable);
	br_ssl_engine_set_versions(engine, BR_TLS12, BR_TLS12);
	br_ssl_engine_add_flags(engine, BR_OPT_NO_RENEGOTIATION);
	choose_suites(engine);
	if (config->key)
		offer_identity(&tls->client, config);
	br_ssl_engine_set_buffer(engine, tls->records, BR_SSL_BUFSIZE_BIDI, 1);
	os_random(seed, sizeof(seed));
	br_ssl_engine_inject_entropy(engine, seed, sizeof(seed));
	name = tls->validator.name;
	br_ssl_client_reset(&tls->client, address_parse(&address, name) ? NULL : name, 0);
	return tls;
}

void tls_free(struct tls *tls)
{
	if (!tls)
		return;
	buf_free(&tls->validator.leaf);
	tls_config_release(tls->config);
	tls_config_release(tls->trust);
	free(tls->records);
	free(tls);
}

void *tls_wire_room(struct tls *tls, size_t *room)
{
	return br_ssl_engine_recvrec_buf(&tls->client.eng, room);
}

static void note_progress(struct tls *tls)
{
	if (!tls->established && br_ssl_engine_current_state(&tls->client.eng) & BR_SSL_SENDAPP) {
		tls->established = true;
		buf_free(&tls->validator.leaf);
	}
}

void tls_wire_received(struct tls *tls, size_t length)
{
	br_ssl_engine_recvrec_ack(&tls->client.eng, length);
	note_progress(tls);
}

const void *tls_wire_pending(struct tls *tls, size_t *length)
{
	return br_ssl_engine_sendrec_buf(&tls->client.eng, length);
}

void tls_wire_sent(struct tls *tls, size_t length)
{
	br_ssl_engine_sendrec_ack(&tls->client.eng, length);
	note_progress(tls);
}

const void *tls_plain_pending(struct tls *tls, size_t *length)
{
	return br_ssl_engine_recvapp_buf(&tls->client.eng, length);
}

void tls_plain_consumed(struct tls *tls, size_t length)
{
	br_ssl_engine_recvapp_ack(&tls->client.eng, length);
}

size_t tls_write(struct tls *tls, const void *bytes, size_t length)
{
	size_t room;
	unsigned char *to = br_ssl_engine_sendapp_buf(&tls->client.eng, &room);

	if (!to || !length || !tls->established)
		return 0;
	length = MIN(length, room);
	memcpy(to, bytes, length);
	br_ssl_engine_sendapp_ack(&tls->client.eng, length);
	br_ssl_engine_flush(&tls->client.eng, 0);
	return length;
}

bool tls_established(const struct tls *tls)
{
	return tls->established;
}

static int explain_alert(int alert, struct err *err)
{
	switch (alert) {
	case BR_ALERT_PROTOCOL_VERSION:
		return err_set(
			err, ERR_CONFIG,
			"it needs TLS 1.3, and burstd speaks TLS 1.2; allow 1.2 there, or go "
			"through a proxy on loopback, such as `kubectl proxy`");
	case BR_ALERT_HANDSHAKE_FAILURE:
	case BR_ALERT_INSUFFICIENT_SECURITY:
		return err_set(err, ERR_CONFIG,
			       "it refused the handshake: no cipher or key type in common, or it "
			       "wants a client certificate");
	case BR_ALERT_BAD_CERTIFICATE:
	case BR_ALERT_CERTIFICATE_EXPIRED:
	case BR_ALERT_CERTIFICATE_UNKNOWN:
	case BR_ALERT_UNKNOWN_CA:
		return err_set(err, ERR_AUTH, "it refused our client certificate (alert %d)",
			       alert);
	default:
		return err_set(err, ERR_RETRY, "it ended the session with alert %d", alert);
	}
}

int tls_outcome(struct tls *tls, struct err *err)
{
	int code = br_ssl_engine_last_error(&tls->client.eng);

	if (!(br_ssl_engine_current_state(&tls->client.eng) & BR_SSL_CLOSED))
		return 0;
	if (code == BR_ERR_OK)
		return 1;
	if (code >= BR_ERR_RECV_FATAL_ALERT && code < BR_ERR_SEND_FATAL_ALERT)
		return explain_alert(code - BR_ERR_RECV_FATAL_ALERT, err);
	if (code >= BR_ERR_X509_OK && code <= BR_ERR_X509_NOT_TRUSTED) {
		tls_validator_explain(&tls->validator, code, err);
		return -1;
	}
	if (code == BR_ERR_UNSUPPORTED_VERSION || code == BR_ERR_BAD_VERSION)
		return err_set(err, ERR_CONFIG,
			       "it does not speak TLS 1.2; is this a plain HTTP port?");
	return err_set(err, ERR_RETRY, "the session failed (BearSSL error %d)", code);
}
