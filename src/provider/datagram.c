#include "provider/datagram.h"

#include <errno.h>
#include <string.h>

#include "sys/os_socket.h"

void datagram_ask(int fd, const void *bytes, size_t length)
{
	socket_write(fd, bytes, length);
}

int datagram_order(struct op *op, int fd, const void *bytes, size_t length, struct err *err)
{
	ssize_t sent;

	if (op_pass_gate(op, err) < 0)
		return -1;
	sent = socket_write(fd, bytes, length);
	/* A full queue loses a packet as the network would, and every order is repeated. */
	if (sent < 0 && sent != -EAGAIN && sent != -ENOBUFS)
		return err_set(err, ERR_RETRY, "%s", strerror((int)-sent));
	return 0;
}
