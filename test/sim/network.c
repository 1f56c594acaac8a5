#include "network.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#include "api.h"
#include "base/str.h"
#include "daemons.h"
#include "dice.h"
#include "journal.h"
#include "providers.h"
#include "sys/loop.h"
#include "sys/os_socket.h"

#define FIRST_SOCKET 3
#define MAX_SOCKETS 200
#define SLOWEST_REPLY_MS (25 * SECOND_MS)

struct connection {
	struct buf reply;
	int64_t answered_ms, reply_ms;
	struct sim_watch watch;
	unsigned true_lists;
	int port, outages;
	bool open, hung_up, watches;
};

static struct connection connections[MAX_SOCKETS];
static int connection_slots;

/* NULL if it leads to a provider. */
static struct sim_cluster *cluster_of(const struct connection *connection)
{
	int index = connection->port - PORT_CLUSTERS;

	return index < CLUSTERS ? &world->clusters[index] : NULL;
}

static bool is_cut_off(const struct connection *connection, const char *target)
{
	return world->now_ms < self->cut_off_until_ms && cluster_of(connection) &&
	       (!self->only_lease_is_cut || str_has(target, "/leases"));
}

int socket_connect(const struct address *to, enum socket_kind kind UNUSED)
{
	for (int fd = FIRST_SOCKET; fd < MAX_SOCKETS; fd++) {
		struct connection *connection = &connections[fd];

		if (connection->open)
			continue;
		*connection = (struct connection){ .open = true, .port = to->port };
		if (cluster_of(connection))
			connection->outages = cluster_of(connection)->outages;
		connection_slots = MAX(connection_slots, fd + 1);
		return fd;
	}
	violation(RULE_PROCESS, "the descriptors of %s have run out", self->name);
	return -EMFILE;
}

int socket_connect_result(int fd)
{
	const struct sim_cluster *cluster = cluster_of(&connections[fd]);

	if ((cluster && cluster->down_until_ms) || misfortune(FAULT_NETWORK, 20))
		return -ECONNREFUSED;
	return 0;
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
	buf_printf(&connection->reply, "%zx\r\n", strlen(text));
	buf_puts(&connection->reply, text);
	buf_puts(&connection->reply, "\r\n");
}

static void feed_watch(struct connection *connection)
{
	struct buf last_event = { 0 };
	const char *event;

	while ((event = api_next_event(&connection->watch))) {
		if (is_cut_off(connection, NULL) || misfortune(FAULT_NETWORK, 3)) {
			note("* a watch of %s goes silent", self->name);
			connection->watches = false;
			return;
		}
		add_chunk(connection, event);
	}
	if (!api_watch_ends(&connection->watch, &last_event))
		return;
	connection->watches = false;
	if (last_event.length && !is_cut_off(connection, NULL))
		add_chunk(connection, last_event.data);
	if (!is_cut_off(connection, NULL))
		add_chunk(connection, "");
	buf_free(&last_event);
}

static bool is_broken(const struct connection *connection)
{
	const struct sim_cluster *cluster = cluster_of(connection);

	return cluster && (cluster->down_until_ms || cluster->outages != connection->outages);
}

void network_step(void)
{
	EACH(late, world->late, MAX_LATE) {
		struct answer ignored = { 0 };

		if (!late->arrives_ms || late->arrives_ms > world->now_ms)
			continue;
		late->arrives_ms = 0;
		note("* a late request arrives");
		providers_answer(&late->request, &ignored);
		buf_free(&ignored.body);
	}
}

static void hold_up(const struct request *request)
{
	struct late_request *late = &world->late[roll(MAX_LATE)];

	if (late->arrives_ms)
		return;
	late->arrives_ms = world->now_ms + roll_ms(1, LAG_MS - STEP_MS);
	late->request = *request;
	late->request.body = late->body;
	str_copy(late->body, sizeof(late->body), request->body);
}

static const char *date_header(void)
{
	static char text[40];
	static time_t shown;
	time_t date = (time_t)((EPOCH_MS + world->now_ms) / SECOND_MS);
	struct tm fields;

	if (date != shown)
		strftime(text, sizeof(text), "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&date, &fields));
	shown = date;
	return text;
}

static void reply(struct connection *connection, int status, const struct buf *body)
{
	buf_printf(&connection->reply, "HTTP/1.1 %d X\r\nDate: %s\r\n%sContent-Length: %zu\r\n\r\n",
		   status, date_header(), status == 429 ? "Retry-After: 3\r\n" : "", body->length);
	buf_puts(&connection->reply, buf_text(body));
}

static int answer_request(struct connection *connection, const struct request *request,
			  struct answer *answer)
{
	int cluster = connection->port - PORT_CLUSTERS;
	int status;

	if (!cluster_of(connection))
		return providers_answer(request, answer);
	if (!str_has(request->target, "watch=true"))
		return api_answer(cluster, request, &answer->body);
	status = api_begin_watch(cluster, request, &connection->watch);
	connection->watches = status == 200;
	return status;
}

static void serve(struct connection *connection, const struct request *request, int weight)
{
	struct answer answer = { 0 };
	int status;

	if (misfortune(FAULT_NETWORK, weight))
		status = roll(2) ? 429 : 503;
	else
		status = answer_request(connection, request, &answer);
	if (connection->watches) {
		buf_puts(&connection->reply,
			 "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
		return;
	}
	status = misfortune(FAULT_NETWORK, weight) ? 502 : status;
	reply(connection, status, &answer.body);
	connection->true_lists = status == 200 ? answer.true_lists : 0;
	if (world->shows_requests)
		show_line("%s < %d %.900s", self->name, status, buf_text(&answer.body));
	buf_free(&answer.body);
	if (misfortune(FAULT_NETWORK, weight)) {
		note("* the reply to %s %.60s is cut", request->method, request->target);
		buf_truncate(&connection->reply, (size_t)roll((int)connection->reply.length));
		connection->true_lists = 0;
		connection->hung_up = true;
	}
}

static enum mishap spring_trap(const struct request *request)
{
	struct trap *trap = &world->trap;

	if (!trap->method || trap->has_sprung || !request_is(request, trap->method) ||
	    !str_has(request->target, trap->part))
		return MISHAP_NONE;
	trap->has_sprung = true;
	return trap->mishap;
}

static int64_t delay_ms(const struct connection *connection, int weight)
{
	if (connection->port >= PORT_CONTROLLERS && world->controller_delay_ms)
		return world->controller_delay_ms;
	if (misfortune(FAULT_NETWORK, weight))
		return roll_ms(0, SLOWEST_REPLY_MS);
	return roll(8) ? 0 : 20;
}

static void carry(struct connection *connection, const struct request *request)
{
	bool changes_provider = !cluster_of(connection) && !request_is(request, "GET");
	int weight = changes_provider ? 200 : 10;
	enum mishap mishap = spring_trap(request);

	self->has_changed_provider |= changes_provider;
	connection->answered_ms = world->now_ms;
	connection->reply_ms = world->now_ms + delay_ms(connection, weight);
	if (is_broken(connection) || is_cut_off(connection, request->target) ||
	    providers_hang(request))
		return;
	if (mishap == MISHAP_LOST || misfortune(FAULT_NETWORK, weight)) {
		note("* %s %.60s is lost or late", request->method, request->target);
		if (changes_provider && !mishap && roll(2))
			hold_up(request);
		connection->hung_up = true;
		return;
	}
	serve(connection, request, weight);
	if (mishap == MISHAP_UNANSWERED)
		buf_truncate(&connection->reply, 0);
}

static const char *read_word(char *to, size_t size, const char *text)
{
	size_t length = MIN(strcspn(text, " "), size - 1);

	memcpy(to, text, length);
	to[length] = '\0';
	return text[length] ? text + length + 1 : "";
}

/* The client writes each request whole, and it ends with a NUL. */
ssize_t socket_write(int fd, const void *bytes, size_t length)
{
	struct request request = { .sender = self, .sent_ms = world->now_ms };
	const char *rest = read_word(request.method, sizeof(request.method), bytes);
	bool is_routine;

	rest = read_word(request.target, sizeof(request.target), rest);
	request.body = str_after(strstr(rest, "\r\n\r\n"), "\r\n\r\n");
	if (!request.body ||
	    (request_is(&request, "PATCH") && !str_has(rest, "application/merge-patch+json"))) {
		request_is_wrong(&request, "its headers are wrong");
		return -EPIPE;
	}
	if (world->shows_requests)
		show_line("%s > %s %s %s", self->name, request.method, request.target,
			  request.body);
	is_routine = request_is(&request, "GET") || str_has(request.target, "/leases");
	if (!is_routine)
		daemon_maybe_crash(10);
	carry(&connections[fd], &request);
	if (!is_routine)
		daemon_maybe_crash(cluster_of(&connections[fd]) ? 20 : 100);
	return (ssize_t)length;
}

/* A reply that was slow may have come too late to be used. */
static void note_informed(struct connection *connection)
{
	for (int i = 0; i < POOLS && world->now_ms < connection->answered_ms + SECOND_MS; i++) {
		if (connection->true_lists & 1U << i && *self->layout.entries[i].group)
			self->informed_ms[i] = connection->answered_ms;
	}
	connection->true_lists = 0;
}

ssize_t socket_read(int fd, void *bytes, size_t room)
{
	struct connection *connection = &connections[fd];
	size_t length = MIN(room, connection->reply.length);

	if (is_broken(connection))
		return -ECONNRESET;
	if (world->now_ms < connection->reply_ms || (!length && !connection->hung_up))
		return -EAGAIN;
	memcpy(bytes, buf_text(&connection->reply), length);
	buf_consume(&connection->reply, length);
	if (connection->true_lists && !connection->reply.length)
		note_informed(connection);
	return (ssize_t)length;
}

bool network_is_ready(int fd, int events)
{
	struct connection *connection = &connections[fd];

	if (events & LOOP_WRITE || is_broken(connection))
		return true;
	if (connection->watches && api_has_news(&connection->watch))
		feed_watch(connection);
	return world->now_ms >= connection->reply_ms &&
	       (connection->reply.length || connection->hung_up);
}

int64_t network_next_ms(void)
{
	int64_t next_ms = NEVER;

	EACH(connection, connections, connection_slots) {
		if (connection->reply_ms > world->now_ms)
			next_ms = MIN(next_ms, connection->reply_ms);
		if (connection->watches && connection->watch.ends_ms > world->now_ms)
			next_ms = MIN(next_ms, connection->watch.ends_ms);
	}
	return next_ms;
}
