/* No change leaves without the consent of its operation's gate. */
#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

#include "base/str.h"
#include "base/units.h"
#include "provider/close.h"
#include "provider/datagram.h"
#include "provider/program.h"
#include "provider/rest.h"
#include "sys/os_socket.h"
#include "unit.h"

static int authorise(struct op *op UNUSED, struct rest_message *message UNUSED,
		     struct err *err UNUSED)
{
	return 0;
}

static void explain(const struct rest_reply *reply UNUSED, struct err *err UNUSED)
{
}

static const struct provider_type type = { .lanes = 1, .authorise = authorise, .explain = explain };
static struct provider provider = { .type = &type, .name = "test", .timeout_ms = MINUTE_MS };

static struct address server = { { 127, 0, 0, 1 }, 4 };
static int server_fd;
static const char *const *replies; /* a status and any headers, for each request in turn */
static int requests, connections;

static int passes_left, askings;
static int connections_when_asked;
static struct op ended;

static void on_request(void *user, int events UNUSED)
{
	int fd = *(int *)user;
	struct buf reply = { 0 };
	char bytes[4096];

	if (socket_read(fd, bytes, sizeof(bytes)) <= 0) {
		socket_close(fd);
		return;
	}
	CHECK(replies[requests]);
	buf_printf(&reply, "HTTP/1.1 %s\r\nContent-Length: 0\r\n\r\n", replies[requests++]);
	socket_write(fd, reply.data, reply.length);
	buf_free(&reply);
}

static void on_caller(void *user UNUSED, int events UNUSED)
{
	static int fds[8];
	int fd = socket_accept(server_fd);

	if (fd < 0)
		return;
	fds[connections] = fd;
	loop_watch(fd, LOOP_READ, on_request, &fds[connections++]);
}

static void open_server(int kind)
{
	struct sockaddr_in place = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t length = sizeof(place);

	server_fd = socket(AF_INET, kind | SOCK_NONBLOCK, 0);
	CHECK(server_fd >= 0);
	CHECK_INT(bind(server_fd, (struct sockaddr *)&place, length), 0);
	CHECK_INT(getsockname(server_fd, (struct sockaddr *)&place, &length), 0);
	server.port = ntohs(place.sin_port);
}

static void serve(const char *const *in_turn)
{
	replies = in_turn;
	open_server(SOCK_STREAM);
	CHECK_INT(listen(server_fd, 8), 0);
	loop_watch(server_fd, LOOP_READ, on_caller, NULL);
}

static int gate(void *user, struct op *op UNUSED, struct err *err)
{
	CHECK(user == &provider);
	on_caller(NULL, 0);
	connections_when_asked = connections;
	askings++;
	return passes_left-- > 0 ? 0 : err_set(err, ERR_RETRY, "not now");
}

static void on_done(void *user UNUSED, struct op *op, const struct err *err UNUSED)
{
	ended = *op;
	loop_stop();
}

enum { NO_GATE = -1 };

static void run(op_fn *first_step, int passes)
{
	struct op *op = op_new(&provider, NULL);

	passes_left = passes;
	op->gate = passes == NO_GATE ? NULL : gate;
	op->done = on_done;
	op->user = &provider;
	op_start(op, first_step);
	loop_run();
	provider_close(&provider);
	http_close_idle();
}

static void call(struct op *op, struct rest_request request)
{
	request.url = op_printf(op, "http://127.0.0.1:%u/", server.port);
	request.then = request.then ? request.then : rest_then_done;
	rest_send(op, &request);
}

static void delete_once(struct op *op)
{
	call(op, (struct rest_request){ "DELETE" });
}

static void delete_again(struct op *op, const struct rest_reply *reply UNUSED)
{
	delete_once(op);
}

static void delete_twice(struct op *op)
{
	call(op, (struct rest_request){ "DELETE", .sees_refusals = true, .then = delete_again });
}

static void query(struct op *op, const struct rest_reply *reply UNUSED)
{
	call(op, (struct rest_request){ "POST", .reads = true });
}

static void get_and_query(struct op *op)
{
	call(op, (struct rest_request){ .then = query });
}

static void get_and_delete(struct op *op)
{
	call(op, (struct rest_request){ .then = delete_again });
}

static void check_refused(enum err_kind kind)
{
	CHECK(ended.was_refused);
	CHECK_INT(ended.outcome.kind, kind);
	CHECK_STR(ended.outcome.text, "not now");
}

TEST(gate_is_asked_once_connected)
{
	serve(NAMES("200 OK"));
	run(delete_once, 1);
	CHECK_INT(askings, 1);
	CHECK_INT(connections_when_asked, 1);
	CHECK_INT(ended.outcome.kind, ERR_NONE);
	CHECK(ended.has_sent && !ended.was_refused);
}

TEST(gate_refusal_sends_nothing_and_is_not_retried)
{
	serve(NAMES("200 OK"));
	run(get_and_delete, 0);
	check_refused(ERR_RETRY);
	CHECK_INT(askings, 1);
	CHECK_INT(requests, 1);
	CHECK(!ended.has_sent);
}

TEST(gate_is_asked_again_after_throttling)
{
	serve(NAMES("429 Later\r\nRetry-After: 1"));
	run(delete_once, 1);
	check_refused(ERR_RETRY);
	CHECK_INT(requests, 1);
}

TEST(gate_is_asked_again_after_a_redirect)
{
	serve(NAMES("307 There\r\nLocation: /there"));
	run(delete_once, 1);
	check_refused(ERR_RETRY);
	CHECK_INT(requests, 1);
}

TEST(gate_refusal_after_a_change_is_unsure)
{
	serve(NAMES("200 OK"));
	run(delete_twice, 1);
	check_refused(ERR_UNSURE);
}

TEST(gate_refusal_after_an_unclear_answer_is_unsure)
{
	serve(NAMES("502 Bad Gateway"));
	run(delete_twice, 1);
	check_refused(ERR_UNSURE);
}

TEST(gate_is_not_needed_to_read)
{
	serve(NAMES("200 OK", "200 OK"));
	run(get_and_query, NO_GATE);
	CHECK_INT(ended.outcome.kind, ERR_NONE);
	CHECK_INT(requests, 2);
	CHECK(!ended.has_sent);
}

TEST(gate_is_needed_to_change)
{
	serve(NAMES("200 OK"));
	run(delete_once, NO_GATE);
	CHECK(ended.was_refused);
	CHECK_HAS(ended.outcome.text, "may only read");
	CHECK_INT(requests, 0);
}

static void after_program(struct op *op, const struct child_result *result UNUSED)
{
	requests++;
	op_done(op);
}

static void run_program(struct op *op)
{
	struct strings argv = { 0 };

	*VEC_ADD_IN(&op->arena, &argv) = "true";
	program_run(op, argv, NULL, true, after_program);
}

TEST(gate_stands_before_a_program)
{
	open_server(SOCK_DGRAM);
	run(run_program, 0);
	check_refused(ERR_RETRY);
	CHECK_INT(requests, 0);
	run(run_program, 1);
	CHECK_INT(requests, 1);
	CHECK(ended.has_sent);
}

static void order_until_refused(struct op *op)
{
	int fd = socket_connect(&server, SOCKET_UDP);
	struct err err;

	while (datagram_order(op, fd, "on", 2, &err) == 0)
		continue;
	socket_close(fd);
	op_fail_with(op, &err);
}

TEST(gate_stands_before_each_datagram)
{
	char bytes[8];

	open_server(SOCK_DGRAM);
	run(order_until_refused, 0);
	check_refused(ERR_RETRY);
	CHECK_INT(socket_read(server_fd, bytes, sizeof(bytes)), -EAGAIN);
	run(order_until_refused, 1);
	check_refused(ERR_UNSURE);
	CHECK_INT(socket_read(server_fd, bytes, sizeof(bytes)), 2);
	CHECK_INT(socket_read(server_fd, bytes, sizeof(bytes)), -EAGAIN);
}
