/*
 * network.h - sockets that lead to the simulated servers, in place of src/sys/os_socket.c, and all
 * that can go wrong on the way. They belong to the calling daemon's process.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool network_is_ready(int fd, int events);
int64_t network_next_ms(void); /* when one may next become ready by itself */
/* Delivers the requests that were held up, whoever sent them. */
void network_step(void);
