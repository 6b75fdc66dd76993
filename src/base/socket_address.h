/* What a socket's address means for who can reach it. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

/* For an IPv4 or IPv6 address. */
bool socket_address_is_loopback(const struct sockaddr *address);
