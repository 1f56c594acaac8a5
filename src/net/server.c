#include "net/server.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/str.h"
#include "base/units.h"
#include "sys/descriptors.h"
#include "sys/loop.h"

#define MAX_CLIENTS 16
#define MAX_REQUEST_BYTES (8 * KIB)
#define CLIENT_LIFE_MS (5 * SECOND_MS)

struct client {
	struct server *server;
	int fd;
	struct buf bytes; /* the request, then the reply */
	struct timer deadline;
};

struct server {
	int fd;
	server_fn *answer;
	void *user;
	struct timer pause;
	struct client clients[MAX_CLIENTS];
};

static void dismiss(void *user)
{
	struct client *client = user;

	socket_close(client->fd);
	client->fd = -1;
	buf_free(&client->bytes);
	timer_stop(&client->deadline);
}

static void on_writable(void *user, int events UNUSED)
{
	struct client *client = user;
	ssize_t sent = socket_write(client->fd, client->bytes.data, client->bytes.length);

	buf_consume(&client->bytes, (size_t)MAX(sent, 0));
	if (!client->bytes.length || (sent < 0 && sent != -EAGAIN))
		dismiss(client);
}

static void reply(struct client *client)
{
	char *rest = client->bytes.data;
	const char *method = strsep(&rest, " ");
	const char *path = strsep(&rest, " ?");
	bool wants_body = str_eq(method, "GET");
	struct buf body = { 0 };
	int status = 405;

	if (path && (wants_body || str_eq(method, "HEAD")))
		status = client->server->answer(client->server->user, path, &body);
	buf_truncate(&client->bytes, 0);
	buf_printf(&client->bytes,
		   "HTTP/1.1 %d %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
		   "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
		   status, status == 200 ? "OK" : "Error", body.length,
		   wants_body ? buf_text(&body) : "");
	buf_free(&body);
	loop_watch(client->fd, LOOP_WRITE, on_writable, client);
}

static void on_readable(void *user, int events UNUSED)
{
	struct client *client = user;
	char bytes[1024];
	ssize_t got = socket_read(client->fd, bytes, sizeof(bytes));

	if (got == -EAGAIN)
		return;
	buf_add(&client->bytes, bytes, (size_t)MAX(got, 0));
	if (got <= 0 || client->bytes.length > MAX_REQUEST_BYTES)
		dismiss(client);
	else if (str_has(client->bytes.data, "\r\n\r\n") || str_has(client->bytes.data, "\n\n"))
		reply(client);
}

static void listen_again(void *user);

static void on_caller(void *user, int events UNUSED)
{
	struct server *server = user;
	struct client *client = server->clients;
	int fd = socket_accept(server->fd);

	if (fd < 0) {
		/* Out of descriptors, the listener would stay readable and spin the loop. */
		loop_forget(server->fd);
		timer_start(&server->pause, SECOND_MS / 10, listen_again, server);
		return;
	}
	/* A free place, or else the oldest client's: idlers cannot lock a probe out. */
	for (size_t i = 1; i < MAX_CLIENTS; i++) {
		if (server->clients[i].deadline.due_ms < client->deadline.due_ms)
			client = &server->clients[i];
	}
	dismiss(client);
	client->fd = fd;
	timer_start(&client->deadline, CLIENT_LIFE_MS, dismiss, client);
	loop_watch(fd, LOOP_READ, on_readable, client);
}

static void listen_again(void *user)
{
	struct server *server = user;

	loop_watch(server->fd, LOOP_READ, on_caller, server);
}

int server_parse_address(struct address *address, const char *text, struct err *err)
{
	struct buf whole = { 0 };
	struct host_port place;
	int result;

	buf_printf(&whole, "%s%s", *text == ':' ? "0.0.0.0" : "", text);
	result = host_port_parse(&place, whole.data, 0, err);
	buf_free(&whole);
	if (result < 0 ||
	    !address_parse(address, str_eq(place.host, "localhost") ? "127.0.0.1" : place.host))
		return err_set(err, ERR_CONFIG, "expected ADDRESS:PORT or :PORT, such as :8085");
	address->port = place.port;
	return 0;
}

struct server *server_open(const char *address, server_fn *answer, void *user, struct err *err)
{
	struct server *server;
	struct address place;
	int fd;

	if (server_parse_address(&place, address, err) < 0)
		return NULL;
	fd = socket_listen(&place);
	if (fd < 0) {
		err_set(err, ERR_CONFIG, "cannot listen on %s: %s", address, strerror(-fd));
		return NULL;
	}
	server = xcalloc(1, sizeof(*server));
	*server = (struct server){ .fd = fd, .answer = answer, .user = user };
	for (size_t i = 0; i < MAX_CLIENTS; i++)
		server->clients[i] = (struct client){ .server = server, .fd = -1 };
	descriptors_reserve(1 + MAX_CLIENTS);
	listen_again(server);
	return server;
}

void server_close(struct server *server)
{
	if (!server)
		return;
	for (size_t i = 0; i < MAX_CLIENTS; i++)
		dismiss(&server->clients[i]);
	timer_stop(&server->pause);
	socket_close(server->fd);
	descriptors_reserve(-(1 + MAX_CLIENTS));
	free(server);
}
