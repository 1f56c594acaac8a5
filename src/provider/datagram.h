/* datagram.h - a provider's UDP packets. Those that change something pass the gate. */
#pragma once

#include "provider/op.h"

/* Sends one that changes nothing. If it cannot be sent, it is as if it were lost. */
void datagram_ask(int fd, const void *bytes, size_t length);
/*
 * Sends one that may change something, if the operation's gate lets it. After a -1 nothing has
 * left, and the caller fails the operation with `err`.
 */
int datagram_order(struct op *op, int fd, const void *bytes, size_t length, struct err *err);
