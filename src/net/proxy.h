/* proxy.h - HTTPS_PROXY and NO_PROXY, read as Go programs read them. */
#pragma once

#include "base/buf.h"
#include "net/url.h"

/* The proxy's URL for an HTTPS server, or NULL to go straight there. */
const char *proxy_for(const struct host_port *server);
/* Gives the proxy's own address, and the request that opens a tunnel to the server. */
int proxy_prepare(const char *proxy_url, const struct host_port *server, struct host_port *proxy,
		  struct buf *request, struct err *err);
/* "host:port", with brackets around an IPv6 address. `usual_port` is left out. */
void buf_authority(struct buf *out, const struct host_port *server, uint16_t usual_port);
