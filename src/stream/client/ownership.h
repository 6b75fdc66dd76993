/* This process's part in running the embedded log: it is the owner, with the log open and a broker
 * on the private socket, or else a guest of the owner that takes over once there is none. Every
 * call is safe from any thread. */
#pragma once

#include "stream/client/driver.h"
#include "stream/log/log.h"

typedef struct Ownership Ownership;

MUST_CHECK Status ownership_open(const StreamOptions *options, Ownership **ownership, Error *error);
void ownership_close(Ownership *ownership);

/* Connects a Unix socket to the owner, becoming the owner if there is none. STATUS_UNAVAILABLE
 * while the log is changing hands. */
MUST_CHECK Status ownership_connect(Ownership *ownership, int socket, Error *error);
/* A request to the owner, which outlasts hand-overs. */
MUST_CHECK Status ownership_call(Ownership *ownership, StreamCall call, Arena *arena, Error *error);

/* The log if this process is the owner, or NULL. A hand-over waits until it has been returned. */
Log *ownership_borrow_log(Ownership *ownership);
void ownership_return_log(Ownership *ownership);
