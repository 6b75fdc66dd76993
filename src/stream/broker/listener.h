/* The sockets that the broker listens on, and the address that each tells its clients to use. */
#pragma once

#include "stream/broker/connection.h"

typedef struct Listeners Listeners;

/* `address` is HOST:PORT, or NULL for the private socket alone. */
MUST_CHECK Status listeners_open(struct event_base *loop, Connections *connections,
                                 const char *socket_path, const char *address,
                                 Listeners **listeners, Error *error);
/* Also removes the private socket. Takes NULL. */
void listeners_close(Listeners *listeners);
