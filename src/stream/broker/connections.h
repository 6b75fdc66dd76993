/* The broker's connections as a set: which are let in, and which are closed for stalling. */
#pragma once

#include "stream/broker/request.h"

typedef struct Connections Connections;

Connections *connections_new(Services *services);
/* There must be none left. Takes NULL. */
void connections_free(Connections *connections);

/* Takes over a non-blocking socket, and closes it at once if there are too many. */
void connections_add(Connections *connections, int descriptor, const Peer *peer);
/* Starts no more requests, and ends the loop when those under way have been answered. */
void connections_drain(Connections *connections);
