/* One connection: frames in, replies out in the same order, within the memory budget of all.
 *
 * Produce requests that follow each other run at once, so that one sync can cover them all. Any
 * other request runs alone, once the replies before it have been sent. A connection reads at most
 * one request ahead, so a client that does not read its replies stops being read itself. */
#pragma once

#include <sys/queue.h>

#include "stream/broker/connections.h"
#include "stream/broker/lobby.h"
#include "stream/broker/reply_sending.h"

/* A frame claims its memory only when so much of it has come: announcing one costs nothing. */
enum { INPUT_BYTES = 64 << 10 };

typedef struct Connection {
    Connections *all;
    LIST_ENTRY(Connection) link;
    Peer peer;
    char *client_id; /* of its first request, if it is local; or NULL */
    Channel channel; /* once it is closed, the rest stays until its requests have finished */
    ReplyProgress reply_progress;
    Guest guest;
    struct event *readable;
    struct event *writable;
    struct event *woken;
    struct event *resumed; /* receives without a word from the socket */

    Buffer input;
    size_t input_taken;
    Request *incoming; /* a large frame, which is read straight into its request */
    size_t incoming_filled;
    int64_t incoming_since_us;
    bool is_starved; /* its next frame waits for room in the budget */
    TAILQ_ENTRY(Connection) starved_link;
    Request *waiting; /* decoded, but not yet allowed to start */

    Request *first; /* started, oldest first */
    Request *last;
    size_t started_count;
    size_t started_bytes;
    int64_t blocked_since_us; /* when the first one's reply first filled the socket; or 0 */
} Connection;

struct Connections {
    Services *services;
    LIST_HEAD(, Connection) list;
    size_t count;
    size_t max_count;
    TAILQ_HEAD(, Connection) starved; /* served in turn, so that a large frame gets its room too */
    Lobby lobby;
    struct event *sweep;

    int warnings_left;
    bool is_draining;
};

/* It is on the set's list until it has been closed and its requests have finished. */
void connection_open(Connections *all, int descriptor, const Peer *peer);
/* Makes a request that waits for something other than a disk answer now. */
void connection_hurry(Connection *connection);
/* Drops the requests that have not started. */
void connection_stop_reading(Connection *connection);
/* `reason` is NULL for an ordinary end. */
void connection_hang_up(Connection *connection, const char *reason);

void connections_warn_closed(Connections *all, const Peer *peer, const char *reason);
/* Lets the first that waits for memory look again. */
void connections_wake_starved(const Connections *all);
