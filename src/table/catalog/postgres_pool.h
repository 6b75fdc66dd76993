/* The connections to one catalog that a process's threads share. A transaction borrows one, so a
 * worker needs as many as it has transactions at once, however many cores it has. Any thread may
 * call these. */
#pragma once

#include <libpq-fe.h>

#include "base/status.h"

typedef struct PostgresPool PostgresPool;

/* The pool that is open for `location` already, or else a new one. That connects once, and does not
 * wait for a server that refuses. Each open needs its close. */
MUST_CHECK Status postgres_pool_open(const char *location, PostgresPool **pool, Error *error);
void postgres_pool_close(PostgresPool *pool);

/* An idle connection, which may have died since, or else a new one. Sits out a restart or a full
 * server, but waits only once for one that stays away. The caller gives it back or closes it. */
MUST_CHECK Status postgres_pool_borrow(PostgresPool *pool, PGconn **server, Error *error);
void postgres_pool_give_back(PostgresPool *pool, PGconn *server);
/* For when one has proved dead, as the others then are too. */
void postgres_pool_drop_idle(PostgresPool *pool);
