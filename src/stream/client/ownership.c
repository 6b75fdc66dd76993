#include "stream/client/ownership.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "stream/broker/broker.h"
#include "stream/client/data_lock.h"
#include "stream/client/exchange.h"

/* Long enough for another process to recover a large log. */
#define PATIENCE_US (60 * US_PER_SECOND)
#define RETRY_US (5 * US_PER_MS)

typedef enum { ROLE_GUEST, ROLE_STARTING, ROLE_OWNER, ROLE_YIELDING } Role;

struct Ownership {
    Arena arena;
    StreamOptions options;
    DataLock lock;
    pthread_t steward; /* stops the broker, which cannot stop itself when asked to yield */

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    Role role;
    size_t borrower_count;
    bool is_closing;

    /* Set while starting, cleared while yielding. */
    Log *log;
    Broker *broker;
};

static void set_role(Ownership *ownership, Role role) {
    pthread_mutex_lock(&ownership->mutex);
    ownership->role = role;
    pthread_mutex_unlock(&ownership->mutex);
}

static bool change_role(Ownership *ownership, Role from, Role to) {
    pthread_mutex_lock(&ownership->mutex);
    bool is_changed = ownership->role == from;
    if (is_changed) {
        ownership->role = to;
        pthread_cond_signal(&ownership->changed);
    }
    pthread_mutex_unlock(&ownership->mutex);
    return is_changed;
}

/* A request that comes while starting is dropped: the server asks until it has the log. */
static void begin_yielding(void *context) {
    change_role(context, ROLE_OWNER, ROLE_YIELDING);
}

static Status collect_table_holds(void *context, const LogTopic *topic, LogHolds *holds,
                                  Error *error) {
    const StreamOptions *options = context;
    if (options->table_hold == NULL) {
        return STATUS_OK;
    }
    int32_t count = log_topic_partition_count(topic);
    TableHold *found = memory_zeroed((size_t)count, sizeof *found);
    for (int32_t p = 0; p < count; p++) {
        found[p].offset = INT64_MAX;
    }
    Status status = options->table_hold(options->table_hold_context, log_topic_name(topic),
                                        log_topic_incarnation(topic), count, found, error);
    for (int32_t p = 0; p < count && status == STATUS_OK; p++) {
        if (found[p].offset != INT64_MAX) {
            log_holds_add(holds, p, found[p].table, found[p].offset);
            log_holds_add_archived(holds, p, found[p].archived_offset);
        }
    }
    free(found);
    return status;
}

static Status start_serving(Ownership *ownership, Error *error) {
    StreamOptions *options = &ownership->options;
    char *directory = string_format("%s/" STREAM_LOG_FOLDER, options->data_directory);
    LogOptions log_options = {.directory = directory,
                              .table_holds = {collect_table_holds, options},
                              .min_insync_replicas = options->min_insync_replicas};
    BrokerOptions broker_options = {
        .socket_path = ownership->lock.socket_address.sun_path,
        .listen = options->listen,
        .gate = options->gate,
        .refuses_auto_create = options->refuses_auto_create,
        .default_partitions = options->default_partitions,
        .presets = options->presets,
        .yield = options->listen == NULL ? begin_yielding : NULL,
        .yield_context = ownership,
    };
    broker_raise_file_limit();
    Status status = log_open(&log_options, &ownership->log, error);
    free(directory);
    if (status == STATUS_OK &&
        broker_start(ownership->log, &broker_options, &ownership->broker, error) != STATUS_OK) {
        status = error->status;
        log_close(ownership->log);
    }
    if (status != STATUS_OK) {
        data_lock_give_up(&ownership->lock);
        return status;
    }
    /* A short command ends before the log's timer fires, yet retention and its holds must count. */
    log_maintain(ownership->log);
    return STATUS_OK;
}

static Status take_over(Ownership *ownership, Error *error) {
    if (data_lock_has_other_server(&ownership->lock) ||
        !change_role(ownership, ROLE_GUEST, ROLE_STARTING)) {
        return error_set(error, STATUS_UNAVAILABLE,
                         "the log in %s is changing hands, and its new owner does not answer",
                         ownership->options.data_directory);
    }
    bool is_owner = data_lock_take(&ownership->lock, error) == STATUS_OK &&
                    start_serving(ownership, error) == STATUS_OK;
    set_role(ownership, is_owner ? ROLE_OWNER : ROLE_GUEST);
    return is_owner ? STATUS_OK : error->status;
}

static void *run_steward(void *argument) {
    Ownership *ownership = argument;
    pthread_mutex_lock(&ownership->mutex);
    while (!ownership->is_closing || ownership->role != ROLE_GUEST) {
        if (ownership->role != ROLE_YIELDING || ownership->borrower_count > 0) {
            pthread_cond_wait(&ownership->changed, &ownership->mutex);
            continue;
        }
        pthread_mutex_unlock(&ownership->mutex);
        broker_stop(ownership->broker);
        log_close(ownership->log);
        data_lock_give_up(&ownership->lock);
        pthread_mutex_lock(&ownership->mutex);
        ownership->broker = NULL;
        ownership->log = NULL;
        ownership->role = ROLE_GUEST;
    }
    pthread_mutex_unlock(&ownership->mutex);
    return NULL;
}

static Status connect_to_owner(Ownership *ownership, int socket, Error *error) {
    const struct sockaddr_un *address = &ownership->lock.socket_address;
    if (connect(socket, (const struct sockaddr *)address, sizeof *address) == 0) {
        return STATUS_OK;
    }
    bool may_pass = errno == ENOENT || errno == ECONNREFUSED || errno == EAGAIN;
    error_from_errno(error, errno, "cannot connect to the owner of the log in %s",
                     ownership->options.data_directory);
    error->status = may_pass ? STATUS_UNAVAILABLE : STATUS_IO;
    return error->status;
}

Status ownership_connect(Ownership *ownership, int socket, Error *error) {
    Status status = connect_to_owner(ownership, socket, error);
    if (status != STATUS_UNAVAILABLE) {
        return status;
    }
    return take_over(ownership, error) == STATUS_OK ? connect_to_owner(ownership, socket, error)
                                                    : error->status;
}

typedef Status Connector(Ownership *ownership, int socket, Error *error);

/* A connection costs microseconds, so each request has its own, and threads share nothing. */
static Status call_once(Ownership *ownership, Connector *connector, StreamCall call, Arena *arena,
                        Error *error) {
    int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor < 0) {
        return error_from_errno(error, errno, "cannot open a socket");
    }
    Status status = connector(ownership, descriptor, error);
    if (status == STATUS_OK &&
        exchange_request(descriptor, call, PATIENCE_US, arena, error) != STATUS_OK) {
        status = error_prefix(error, "the log in %s", ownership->options.data_directory);
        error_hint(error, "resume or end any varve command that is suspended there");
    }
    close(descriptor);
    return status;
}

Status ownership_call(Ownership *ownership, StreamCall call, Arena *arena, Error *error) {
    int64_t deadline_us = clock_steady_us() + PATIENCE_US;
    Status status;
    while ((status = call_once(ownership, ownership_connect, call, arena, error)) ==
               STATUS_UNAVAILABLE &&
           clock_steady_us() < deadline_us) {
        clock_sleep_us(RETRY_US);
    }
    return status;
}

static Status become_server(Ownership *ownership, Error *error) {
    if (data_lock_claim_server(&ownership->lock, error) != STATUS_OK) {
        return error->status;
    }
    int64_t deadline_us = clock_steady_us() + PATIENCE_US;
    Status status;
    while ((status = data_lock_take(&ownership->lock, error)) == STATUS_UNAVAILABLE &&
           clock_steady_us() < deadline_us) {
        Arena scratch = {0};
        StreamCall yield = {API_YIELD, ANY_NODE, &(YieldRequest){getpid()}, &(YieldResponse){0}};
        status = call_once(ownership, connect_to_owner, yield, &scratch, error);
        arena_free(&scratch);
        if (status != STATUS_OK && status != STATUS_UNAVAILABLE) {
            return status;
        }
        clock_sleep_us(RETRY_US);
    }
    if (status != STATUS_OK || start_serving(ownership, error) != STATUS_OK) {
        return error->status;
    }
    set_role(ownership, ROLE_OWNER);
    return STATUS_OK;
}

/* Any request finds the owner or makes one, and so shows now whether the log can be opened. */
static Status meet_owner(Ownership *ownership, Error *error) {
    Arena scratch = {0};
    StreamCall call = {API_API_VERSIONS, ANY_NODE, &(ApiVersionsRequest){"varve", VARVE_VERSION},
                       &(ApiVersionsResponse){0}};
    Status status = ownership_call(ownership, call, &scratch, error);
    arena_free(&scratch);
    return status;
}

Status ownership_open(const StreamOptions *options, Ownership **ownership, Error *error) {
    DataLock lock;
    if (data_lock_open(&lock, options->data_directory, error) != STATUS_OK) {
        return error->status;
    }
    Ownership *opened = memory_zeroed(1, sizeof *opened);
    *opened = (Ownership){.options = *options,
                          .lock = lock,
                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER};
    opened->options.data_directory = arena_string(&opened->arena, options->data_directory);
    opened->options.listen = arena_string(&opened->arena, options->listen);
    opened->steward = thread_start("log-steward", run_steward, opened);
    if ((options->listen != NULL ? become_server(opened, error) : meet_owner(opened, error)) !=
        STATUS_OK) {
        ownership_close(opened);
        return error->status;
    }
    *ownership = opened;
    return STATUS_OK;
}

void ownership_close(Ownership *ownership) {
    begin_yielding(ownership);
    pthread_mutex_lock(&ownership->mutex);
    ownership->is_closing = true;
    pthread_cond_signal(&ownership->changed);
    pthread_mutex_unlock(&ownership->mutex);
    pthread_join(ownership->steward, NULL);
    data_lock_close(&ownership->lock);
    arena_free(&ownership->arena);
    free(ownership);
}

Log *ownership_borrow_log(Ownership *ownership) {
    pthread_mutex_lock(&ownership->mutex);
    Log *log = ownership->role == ROLE_OWNER ? ownership->log : NULL;
    ownership->borrower_count += log != NULL;
    pthread_mutex_unlock(&ownership->mutex);
    return log;
}

void ownership_return_log(Ownership *ownership) {
    pthread_mutex_lock(&ownership->mutex);
    if (--ownership->borrower_count == 0 && ownership->role == ROLE_YIELDING) {
        pthread_cond_signal(&ownership->changed);
    }
    pthread_mutex_unlock(&ownership->mutex);
}
