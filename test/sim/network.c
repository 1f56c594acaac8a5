/* Sockets that lead to the simulated servers, and all that can go wrong on the way. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "sim.h"
#include "sys/loop.h"
#include "sys/os_socket.h"

#define MAX_SOCKETS 100
#define API_SERVER_PORT 1
/* Within settle-time: the daemon's safety rests on no request being later than that. */
#define LATEST_REQUEST_MS (20 * SECOND_MS)

struct connection {
	struct buf reply;
	int64_t reply_ms;
	const char *watched; /* "/pods", "/nodes", or NULL for a kind that has no objects */
	int64_t version, watch_ends_ms;
	int port;
	bool open, hung_up, watches, is_silent;
};

static struct connection connections[MAX_SOCKETS];

const struct json *request_json(const struct request *request, struct arena *arena)
{
	struct err err;
	const struct json *body = json_parse(arena, request->body, strlen(request->body), &err);

	if (!body)
		violation("%s %s: %s", request->method, request->target, err.text);
	return body;
}

int socket_connect(const struct address *to, enum socket_kind kind UNUSED)
{
	for (int fd = 0; fd < MAX_SOCKETS; fd++) {
		if (!connections[fd].open) {
			connections[fd] = (struct connection){ .open = true, .port = to->port };
			return fd;
		}
	}
	violation("descriptors leak");
}

int socket_connect_result(int fd UNUSED)
{
	return misfortune(20) ? -ECONNREFUSED : 0;
}

int socket_listen(const struct address *on UNUSED)
{
	return -EACCES;
}

int socket_accept(int listener UNUSED)
{
	return -EACCES;
}

void socket_close(int fd)
{
	if (fd < 0)
		return;
	loop_forget(fd);
	buf_free(&connections[fd].reply);
	connections[fd] = (struct connection){ 0 };
}

static void add_chunk(struct connection *connection, const char *text)
{
	buf_printf(&connection->reply, "%zx\r\n%s\r\n", strlen(text), text);
}

static void feed_watch(struct connection *connection)
{
	if (!connection->watches || connection->is_silent)
		return;
	if (connection->watched && world->version - connection->version >= KEPT_EVENTS) {
		add_chunk(connection, "{\"type\":\"ERROR\",\"object\":{\"code\":410}}\n");
		connection->watch_ends_ms = 0;
	}
	while (connection->watched && connection->watch_ends_ms &&
	       connection->version < world->version) {
		const struct event *event = &world->events[++connection->version % KEPT_EVENTS];

		if (event->of_node != str_eq(connection->watched, "/nodes"))
			continue;
		if (misfortune(3)) {
			note("* the watch of %s goes silent", connection->watched);
			connection->is_silent = true;
			return;
		}
		add_chunk(connection, event->text);
	}
	if (world->now_ms >= connection->watch_ends_ms) {
		add_chunk(connection, "");
		connection->watches = false;
	}
}

static int64_t parameter(const struct request *request, const char *name)
{
	return strtoll(str_after(strstr(request->target, name), name), NULL, 10);
}

static void begin_watch(struct connection *connection, const struct request *request)
{
	connection->watches = true;
	connection->watched = str_has(request->target, "/pods?") ? "/pods" : NULL;
	if (str_has(request->target, "/nodes?"))
		connection->watched = "/nodes";
	connection->version =
		misfortune(20) ? -KEPT_EVENTS : parameter(request, "resourceVersion=");
	connection->watch_ends_ms =
		world->now_ms + parameter(request, "timeoutSeconds=") * SECOND_MS;
	buf_puts(&connection->reply, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
}

static int answer(int port, const struct request *request, struct buf *body)
{
	int status = port == API_SERVER_PORT ? cluster_answer(request, body) :
					       providers_answer(request, body);

	if (port != API_SERVER_PORT && !str_eq(request->method, "GET"))
		note("> %s %s %.60s: %d", request->method, request->target, request->body, status);
	check_step();
	return status;
}

void network_deliver_late(void)
{
	for (size_t i = 0; i < MAX_LATE; i++) {
		struct buf ignored = { 0 };

		if (world->late[i].at_ms && world->late[i].at_ms <= world->now_ms) {
			world->late[i].at_ms = 0;
			note("* a late request arrives");
			answer(0, &world->late[i].request, &ignored);
		}
		buf_free(&ignored);
	}
}

static void lose_or_delay(const struct connection *connection, const struct request *request)
{
	size_t place = (size_t)roll(MAX_LATE);

	if (connection->port != API_SERVER_PORT && !world->late[place].at_ms && roll(2)) {
		world->late[place].at_ms = world->now_ms + 1 + roll(LATEST_REQUEST_MS - STEP_MS);
		world->late[place].request = *request;
	}
}

static void serve(struct connection *connection, const struct request *request)
{
	int weight =
		str_eq(request->method, "GET") || connection->port == API_SERVER_PORT ? 15 : 150;
	time_t date = (time_t)((EPOCH_MS + world->now_ms) / SECOND_MS);
	struct buf body = { 0 };
	char date_header[40];
	struct tm fields;
	int status;

	connection->reply_ms = world->now_ms + (misfortune(weight) ? roll(25000) : roll(3) * 20);
	if (misfortune(weight)) {
		note("* %s %.60s is lost or late", request->method, request->target);
		lose_or_delay(connection, request);
		connection->hung_up = true;
		return;
	}
	if (misfortune(weight)) {
		status = roll(2) ? 429 : 503;
	} else if (str_has(request->target, "watch=true")) {
		begin_watch(connection, request);
		return;
	} else {
		status = answer(connection->port, request, &body);
		status = misfortune(weight) ? 502 : status;
	}
	strftime(date_header, sizeof(date_header), "%a, %d %b %Y %H:%M:%S GMT",
		 gmtime_r(&date, &fields));
	buf_printf(&connection->reply,
		   "HTTP/1.1 %d X\r\nDate: %s\r\n%sContent-Length: %zu\r\n\r\n%s", status,
		   date_header, status == 429 ? "Retry-After: 3\r\n" : "", body.length,
		   buf_text(&body));
	buf_free(&body);
	if (misfortune(weight)) {
		note("* the reply to %s %.60s is cut", request->method, request->target);
		buf_truncate(&connection->reply, (size_t)roll((int)connection->reply.length));
		connection->hung_up = true;
	}
}

/* The client writes each request whole, and it ends with a NUL. */
ssize_t socket_write(int fd, const void *bytes, size_t length)
{
	struct request request = { 0 };

	maybe_crash();
	if (sscanf(bytes, "%7s %399s", request.method, request.target) != 2)
		violation("not a request");
	str_copy(request.body, sizeof(request.body), strstr(bytes, "\r\n\r\n") + 4);
	serve(&connections[fd], &request);
	for (int i = 0; i < (str_eq(request.method, "GET") ? 1 : 5); i++)
		maybe_crash();
	return (ssize_t)length;
}

ssize_t socket_read(int fd, void *bytes, size_t room)
{
	struct connection *connection = &connections[fd];
	size_t length = MIN(room, connection->reply.length);

	if (world->now_ms < connection->reply_ms || (!length && !connection->hung_up))
		return -EAGAIN;
	memcpy(bytes, buf_text(&connection->reply), length);
	buf_consume(&connection->reply, length);
	return (ssize_t)length;
}

bool network_is_ready(int fd, int events)
{
	struct connection *connection = &connections[fd];

	feed_watch(connection);
	return events & LOOP_WRITE || (world->now_ms >= connection->reply_ms &&
				       (connection->reply.length || connection->hung_up));
}

int64_t network_next_ms(void)
{
	int64_t next_ms = INT64_MAX;

	for (int fd = 0; fd < MAX_SOCKETS; fd++) {
		if (connections[fd].reply_ms > world->now_ms)
			next_ms = MIN(next_ms, connections[fd].reply_ms);
	}
	return next_ms;
}
