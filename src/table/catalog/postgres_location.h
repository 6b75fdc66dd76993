/* For this folder only: connecting to PostgreSQL without ever showing a password. */
#pragma once

#include <libpq-fe.h>

#include "base/status.h"

/* "postgresql://user@host:port/database", with what the PG* variables add. The caller frees it. */
char *postgres_location_name(const char *location);
/* One attempt, of a few seconds at most for each address. STATUS_USAGE for a location that is
 * malformed, and else STATUS_UNAVAILABLE. */
MUST_CHECK Status postgres_location_connect(const char *location, PGconn **server, Error *error);
/* Sets the error to the first line of one of libpq's messages. */
Status postgres_location_blame(const char *location, Status status, const char *message,
                               Error *error);
