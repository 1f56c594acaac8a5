/* server.h - a tiny HTTP server for GET, bounded against slow and numerous clients. */
#pragma once

#include "base/buf.h"
#include "net/url.h"

/* Fills in a plain-text body and returns the status. The path has no query. */
typedef int server_fn(void *user, const char *path, struct buf *body);

/* "ADDRESS:PORT", or ":PORT" for every IPv4 address. */
int server_parse_address(struct address *address, const char *text, struct err *err);
struct server *server_open(const char *address, server_fn *answer, void *user, struct err *err);
void server_close(struct server *server); /* accepts NULL */
