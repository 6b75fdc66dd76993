/* The sockets that the broker listens on, and the address that each tells its clients to use. */
#pragma once

#include "stream/broker/connections.h"

typedef struct Listeners Listeners;

/* STATUS_USAGE for an address beyond loopback, unless the gate has users or allows that. */
MUST_CHECK Status listeners_open(struct event_base *loop, Connections *connections,
                                 const BrokerOptions *options, Listeners **listeners, Error *error);
/* Also removes the private socket. Takes NULL. */
void listeners_close(Listeners *listeners);
