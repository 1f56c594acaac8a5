/* conn.h - a byte stream to a server: its name resolved, any proxy passed, TLS spoken. */
#pragma once

#include "net/tls.h"
#include "net/url.h"

struct conn_target {
	struct host_port server;
	bool secure;
	struct tls_config *tls;
	const char *proxy_url; /* or NULL */
};

/* Called from the loop. The first two may close the connection. */
struct conn_handler {
	void (*on_data)(void *user, const char *bytes, size_t length);
	/* The last call; the handler must close the connection. `err` is NULL at an orderly end. */
	void (*on_end)(void *user, const struct err *err);
	/*
	 * Optional. Asked just before the first byte of a conn_write goes to the socket or to TLS,
	 * and must not close the connection. A result of -1 sends nothing, and leads to on_end.
	 */
	int (*may_send)(void *user, struct err *err);
};

struct conn *conn_open(const struct conn_target *target);
void conn_hand_to(struct conn *conn, const struct conn_handler *handler, void *user);
void conn_write(struct conn *conn, const char *bytes, size_t length); /* queues all of it */
/* Whether any of the latest conn_write may have left this host. */
bool conn_has_sent(const struct conn *conn);
void conn_close(struct conn *conn); /* accepts NULL */
