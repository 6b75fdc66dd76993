#include "table/catalog/postgres_pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "table/catalog/postgres_location.h"

#define RECONNECT_PATIENCE_US (15 * US_PER_SECOND)
#define RECONNECT_PAUSE_US (200 * US_PER_MS)
#define LONGEST_IDLE_US US_PER_MINUTE

typedef struct {
    PGconn *server;
    int64_t since_us;
} Idle;

struct PostgresPool {
    PostgresPool *next;
    char *location;
    pid_t process; /* a forked child must not speak on its parent's sockets */
    int open_count;
    atomic_bool is_down; /* the server has been waited for in vain */
    Idle *idle;          /* the newest is last, and is lent first, so that a surplus grows old */
    size_t count;
    size_t capacity;
};

/* Guards the list and the pools in it, and is never held over the network. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static PostgresPool *pools;

static PostgresPool *open_again(const char *location) {
    pthread_mutex_lock(&mutex);
    PostgresPool *pool = pools;
    while (pool != NULL && (pool->process != getpid() || strcmp(pool->location, location) != 0)) {
        pool = pool->next;
    }
    if (pool != NULL) {
        pool->open_count++;
    }
    pthread_mutex_unlock(&mutex);
    return pool;
}

Status postgres_pool_open(const char *location, PostgresPool **pool, Error *error) {
    *pool = open_again(location);
    if (*pool != NULL) {
        return STATUS_OK;
    }
    PGconn *server = NULL;
    Status status = postgres_location_connect(location, &server, error);
    if (status != STATUS_OK) {
        return status;
    }
    PostgresPool *made = memory_zeroed(1, sizeof *made);
    *made = (PostgresPool){.location = string_copy(location), .process = getpid(), .open_count = 1};
    postgres_pool_give_back(made, server);
    pthread_mutex_lock(&mutex);
    made->next = pools;
    *pool = pools = made;
    pthread_mutex_unlock(&mutex);
    return STATUS_OK;
}

void postgres_pool_close(PostgresPool *pool) {
    pthread_mutex_lock(&mutex);
    bool is_last = --pool->open_count == 0;
    if (is_last) {
        PostgresPool **link = &pools;
        while (*link != pool) {
            link = &(*link)->next;
        }
        *link = pool->next;
    }
    pthread_mutex_unlock(&mutex);
    if (is_last) {
        postgres_pool_drop_idle(pool);
        free(pool->idle);
        free(pool->location);
        free(pool);
    }
}

static PGconn *take_idle(PostgresPool *pool) {
    pthread_mutex_lock(&mutex);
    PGconn *server = pool->count > 0 ? pool->idle[--pool->count].server : NULL;
    pthread_mutex_unlock(&mutex);
    return server;
}

Status postgres_pool_borrow(PostgresPool *pool, PGconn **server, Error *error) {
    int64_t deadline_us = clock_steady_us() + (pool->is_down ? 0 : RECONNECT_PATIENCE_US);
    for (;; clock_sleep_us(RECONNECT_PAUSE_US)) {
        *server = take_idle(pool);
        Status status =
            *server != NULL ? STATUS_OK : postgres_location_connect(pool->location, server, error);
        if (status != STATUS_UNAVAILABLE || clock_steady_us() >= deadline_us) {
            pool->is_down = status != STATUS_OK;
            return status;
        }
    }
}

void postgres_pool_give_back(PostgresPool *pool, PGconn *server) {
    int64_t now_us = clock_steady_us();
    PGconn *surplus = NULL;
    pthread_mutex_lock(&mutex);
    if (pool->count > 0 && now_us - pool->idle[0].since_us > LONGEST_IDLE_US) {
        surplus = pool->idle[0].server;
        memmove(pool->idle, pool->idle + 1, --pool->count * sizeof(Idle));
    }
    pool->idle = memory_grow(pool->idle, &pool->capacity, pool->count + 1, sizeof(Idle));
    pool->idle[pool->count++] = (Idle){server, now_us};
    pthread_mutex_unlock(&mutex);
    PQfinish(surplus);
}

void postgres_pool_drop_idle(PostgresPool *pool) {
    for (PGconn *server; (server = take_idle(pool)) != NULL;) {
        PQfinish(server);
    }
}
