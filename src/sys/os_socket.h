/* os_socket.h - sockets that never block. A result below zero is minus the errno. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct address {
	uint8_t bytes[16];
	uint8_t length; /* 4 or 16 */
	uint16_t port;
};

enum socket_kind {
	SOCKET_TCP,
	SOCKET_UDP,
	SOCKET_UDP_BROADCAST,
};

/* These three give a descriptor that the loop can watch. */
int socket_connect(const struct address *to, enum socket_kind kind);
int socket_listen(const struct address *on);
int socket_accept(int listener);

int socket_connect_result(int fd); /* once it is writable */
ssize_t socket_read(int fd, void *bytes, size_t room);
ssize_t socket_write(int fd, const void *bytes, size_t length);
void socket_close(int fd); /* tells the loop too; accepts -1 */
