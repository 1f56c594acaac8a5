/* dns.h - names to addresses without blocking: the hosts file, then resolv.conf's servers. */
#pragma once

#include "net/dns_packet.h"
#include "net/url.h"

/* Called once, from the loop, with at least one address (IPv4 first) or with an error. */
typedef void dns_fn(void *user, const struct dns_addresses *found, const struct err *err);

/* The handle is valid until `done` is called. */
struct dns_query *dns_resolve(const struct host_port *name, dns_fn *done, void *user);
void dns_cancel(struct dns_query *query); /* accepts NULL */

/* In place of /etc/hosts, /etc/resolv.conf and port 53. The paths are borrowed. */
void dns_configure(const char *hosts_path, const char *resolv_conf_path, uint16_t server_port);
