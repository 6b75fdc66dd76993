/* Who owns the embedded log of a data directory, and where the others find the owner.
 *
 *   the directory   its flock is the ownership
 *   server.lock     locked by `serve` from before it asks for the log until it ends, so
 *                   that nobody else takes over once a temporary owner has yielded
 *   broker.sock     the owner's Kafka listener
 *
 * The kernel drops both locks when their process ends, so none is ever stale. */
#pragma once

#include <sys/un.h>

#include "base/file.h"

/* The log's place within the data directory. */
#define STREAM_LOG_FOLDER "log"

typedef struct {
    File directory;
    File server_claim;
    struct sockaddr_un socket_address; /* of use in this process only */
} DataLock;

/* Takes no lock yet. */
MUST_CHECK Status data_lock_open(DataLock *lock, const char *data_directory, Error *error);
void data_lock_close(DataLock *lock);

/* STATUS_CONFLICT if another process is the server. */
MUST_CHECK Status data_lock_claim_server(DataLock *lock, Error *error);
bool data_lock_has_other_server(const DataLock *lock);

/* STATUS_UNAVAILABLE if the log has an owner. */
MUST_CHECK Status data_lock_take(DataLock *lock, Error *error);
void data_lock_give_up(DataLock *lock);
