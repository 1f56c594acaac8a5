#include "sys/os_socket.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sys/loop.h"

#define BACKLOG 16

union endpoint {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static socklen_t to_endpoint(const struct address *address, union endpoint *endpoint)
{
	memset(endpoint, 0, sizeof(*endpoint));
	if (address->length == 4) {
		endpoint->v4.sin_family = AF_INET;
		endpoint->v4.sin_port = htons(address->port);
		memcpy(&endpoint->v4.sin_addr, address->bytes, 4);
		return sizeof(endpoint->v4);
	}
	endpoint->v6.sin6_family = AF_INET6;
	endpoint->v6.sin6_port = htons(address->port);
	memcpy(&endpoint->v6.sin6_addr, address->bytes, 16);
	return sizeof(endpoint->v6);
}

static int abandon(int fd, int error)
{
	close(fd);
	return -error;
}

static int selectable(int fd)
{
	if (fd < 0)
		return -errno;
	return fd < FD_SETSIZE ? fd : abandon(fd, EMFILE);
}

static void enable(int fd, int level, int option)
{
	int on = 1;

	setsockopt(fd, level, option, &on, sizeof(on));
}

int socket_connect(const struct address *to, enum socket_kind kind)
{
	union endpoint endpoint;
	socklen_t length = to_endpoint(to, &endpoint);
	int type = kind == SOCKET_TCP ? SOCK_STREAM : SOCK_DGRAM;
	int fd = selectable(socket(endpoint.any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));

	if (fd < 0)
		return fd;
	if (kind == SOCKET_TCP)
		enable(fd, IPPROTO_TCP, TCP_NODELAY);
	if (kind == SOCKET_UDP_BROADCAST)
		enable(fd, SOL_SOCKET, SO_BROADCAST);
	if (connect(fd, &endpoint.any, length) < 0 && errno != EINPROGRESS)
		return abandon(fd, errno);
	return fd;
}

int socket_listen(const struct address *on)
{
	union endpoint endpoint;
	socklen_t length = to_endpoint(on, &endpoint);
	int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
	int fd = selectable(socket(endpoint.any.sa_family, type, 0));

	if (fd < 0)
		return fd;
	enable(fd, SOL_SOCKET, SO_REUSEADDR);
	if (bind(fd, &endpoint.any, length) < 0 || listen(fd, BACKLOG) < 0)
		return abandon(fd, errno);
	return fd;
}

int socket_accept(int listener)
{
	return selectable(accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

int socket_connect_result(int fd)
{
	int error = 0;
	socklen_t length = sizeof(error);

	return getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &length) < 0 ? -errno : -error;
}

ssize_t socket_read(int fd, void *bytes, size_t room)
{
	ssize_t got = recv(fd, bytes, room, 0);

	return got < 0 ? -errno : got;
}

ssize_t socket_write(int fd, const void *bytes, size_t length)
{
	ssize_t sent = send(fd, bytes, length, MSG_NOSIGNAL);

	return sent < 0 ? -errno : sent;
}

void socket_close(int fd)
{
	if (fd < 0)
		return;
	loop_forget(fd);
	close(fd);
}
