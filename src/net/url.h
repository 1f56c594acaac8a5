/* url.h - addresses, host:port pairs and http(s) URLs as text. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "sys/os_socket.h"

struct host_port {
	char host[256]; /* lower case; an IPv6 address has no brackets */
	uint16_t port;
};

struct url {
	bool secure;
	struct host_port server;
	char userinfo[256]; /* still escaped; only a proxy's is used */
	const char *target; /* path and query: points into the text, and may be "" */
};

/* Errors never quote the text, which may hold a password. */
int url_parse(struct url *url, const char *text, struct err *err);
int host_port_parse(struct host_port *to, const char *text, uint16_t usual_port, struct err *err);
bool url_same_origin(const char *a, const char *b);

/*
 * printf for URLs: "%s" is percent-encoded, so that outside text stays one segment or value;
 * "%r" is taken raw, and "%d" is an int.
 */
char *url_format(struct arena *arena, const char *format, ...);

bool address_parse(struct address *address, const char *text); /* leaves the port alone */
bool host_is_loopback(const char *host);
