/* The listening socket, and a thread for each of a bounded number of connections. When all are
 * taken, the one that has gone longest without work makes room, so that silent or slow clients
 * cannot keep a probe out. */
#pragma once

#include "config/settings.h"

typedef struct Connections Connections;
typedef struct Connection Connection;

/* Runs on the connection's own thread. The socket, which is non-blocking, is closed afterwards. */
typedef void ConnectionHandler(void *context, Connection *connection, int descriptor);

/* Binds the address, but takes no connection yet. */
MUST_CHECK Status connections_bind(const Address *address, Connections **connections, Error *error);
bool connections_are_on_loopback(const Connections *connections);
MUST_CHECK Status connections_start(Connections *connections, ConnectionHandler *handler,
                                    void *context, Error *error);
/* Gives those at work a moment to finish, ends them all and frees it. */
void connections_stop(Connections *connections);

/* One at work is not closed for another's sake. */
void connection_set_at_work(Connection *connection, bool is_at_work);
