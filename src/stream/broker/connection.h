/* The broker's connections: frames in, replies out in the same order, within one memory budget.
 *
 * Produce requests that follow each other run at once, so that one sync can cover them all. Any
 * other request runs alone, once the replies before it have been sent. A connection reads at most
 * one request ahead, so a client that does not read its replies stops being read itself. */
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
