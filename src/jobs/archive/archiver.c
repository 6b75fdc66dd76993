/* Archives in the background. Tables take turns on a pool of workers, and one more thread keeps
 * the list of tables in step with the catalog. */
#include "jobs/archive/archiver.h"

#include <stdlib.h>

#include "base/logging.h"
#include "jobs/archive/archive_once.h"
#include "jobs/archive/catch_up.h"
#include "jobs/archive/stall_note.h"
#include "stream/client/admin.h"

#define TURN_US (50 * US_PER_MS)
#define IDLE_US (100 * US_PER_MS)
#define FIRST_RETRY_US (500 * US_PER_MS)
#define LONGEST_RETRY_US US_PER_MINUTE
/* A worker that rests for longer would hold up its partitions, and every rebalance. */
#define LONGEST_REST_WITH_SHARE_US (5 * US_PER_SECOND)
#define LISTING_INTERVAL_US US_PER_SECOND
#define CATCH_UP_INTERVAL_US (5 * US_PER_SECOND)
#define MEND_INTERVAL_US (10 * US_PER_MINUTE)
/* How long all tables together may read on when asked to stop. */
#define DRAIN_US (2 * US_PER_SECOND)
/* A cluster's latest records may be on their way. */
#define DRAIN_WAIT_US (200 * US_PER_MS)

typedef struct Followed {
    struct Followed *next;
    Arena arena;
    Table table;
    const char *definition_json;
    TableArchiver *archiver;
    int64_t due_us;
    int64_t retry_us;
    int64_t failed_us;
    int64_t catch_up_due_us;
    int64_t catch_up_retry_us;
    int64_t mend_due_us;
    StallNote stall;
    bool is_busy;
    bool is_wanted;   /* by archiver_flush, which has the next turn */
    bool is_outdated; /* gets no more turns: with a backlog it would never be idle between them */
} Followed;

typedef struct {
    Archiver *archiver;
    Catalog *catalog;
    pthread_t thread;
} Worker;

struct Archiver {
    ArchiveContext context;
    int64_t only_table_id; /* or 0 */
    Flusher *flusher;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    bool is_stopping;
    Followed *tables; /* only the lister adds and removes */
    size_t worker_count;
    Worker workers[]; /* the first is the lister */
};

/* Reads until the table is idle for `wait_us`, or `until_us`. */
static Status read_for_a_while(Followed *followed, Catalog *catalog, int64_t wait_us,
                               int64_t until_us, Error *error) {
    Status status = STATUS_OK;
    do {
        status = table_archiver_read(followed->archiver, catalog, wait_us, error);
    } while (status == STATUS_OK && clock_steady_us() < until_us);
    return status;
}

/* For what no flush of this process follows: a crash or a failure after a commit, snapshots that
 * grow old, and metadata that has been moved or deleted. */
static void catch_up_if_due(const ArchiveContext *context, Followed *followed, Catalog *catalog) {
    int64_t now_us = clock_steady_us();
    if (now_us < followed->catch_up_due_us) {
        return;
    }
    Error error;
    bool is_mend_due = now_us >= followed->mend_due_us;
    Status status = table_catch_up(context, catalog, &followed->table,
                                   is_mend_due ? CATCH_UP_AND_MEND : CATCH_UP_CHANGES, &error);
    /* A table that is not found has just been dropped. */
    if (status == STATUS_OK || status == STATUS_NOT_FOUND) {
        followed->catch_up_retry_us = 0;
        followed->mend_due_us = is_mend_due ? now_us + MEND_INTERVAL_US : followed->mend_due_us;
    } else {
        followed->catch_up_retry_us =
            MIN_OF(2 * followed->catch_up_retry_us + US_PER_SECOND, LONGEST_RETRY_US);
        logging_write_error(LOG_LEVEL_ERROR, "archiver", &error);
    }
    followed->catch_up_due_us =
        clock_steady_us() + MAX_OF(followed->catch_up_retry_us, CATCH_UP_INTERVAL_US);
}

/* Returns how long until the table's next turn. */
static int64_t take_turn(Followed *followed, Catalog *catalog) {
    Error error;
    Status status = read_for_a_while(followed, catalog, 0, clock_steady_us() + TURN_US, &error);
    bool is_idle = status == STATUS_END;
    if (status == STATUS_OK || is_idle) {
        status = table_archiver_tend(followed->archiver, catalog, is_idle, &error);
    }
    if (status == STATUS_OK) {
        return is_idle ? IDLE_US : 0;
    }
    if (status == STATUS_CONFLICT) {
        logging_write(LOG_LEVEL_INFO, "archiver", "%s; reading on from the catalog's offsets",
                      error.message);
        return IDLE_US;
    }
    /* Reading may work while every flush fails, so only a quiet spell ends the backing off. */
    int64_t now_us = clock_steady_us();
    bool is_repeated = now_us - followed->failed_us < 2 * LONGEST_RETRY_US;
    followed->retry_us =
        is_repeated ? MIN_OF(MAX_OF(followed->retry_us * 2, FIRST_RETRY_US), LONGEST_RETRY_US)
                    : FIRST_RETRY_US;
    followed->failed_us = now_us;
    logging_write_error(LOG_LEVEL_ERROR, "archiver", &error);
    if (status != STATUS_NOT_FOUND && followed->retry_us > LONGEST_REST_WITH_SHARE_US) {
        table_archiver_step_aside(followed->archiver);
    }
    /* Looking for a missing topic costs nothing, and it may be back at any moment. */
    return status == STATUS_NOT_FOUND ? MIN_OF(followed->retry_us, 10 * FIRST_RETRY_US)
                                      : followed->retry_us;
}

static void note_stall(Followed *followed, Catalog *catalog) {
    stall_note_update(&followed->stall, catalog, followed->table.id,
                      table_archiver_obstacle(followed->archiver));
}

static Followed *first_due(const Archiver *archiver) {
    Followed *first = NULL;
    for (Followed *followed = archiver->tables; followed != NULL; followed = followed->next) {
        if (!followed->is_busy && !followed->is_wanted && !followed->is_outdated &&
            (first == NULL || followed->due_us < first->due_us)) {
            first = followed;
        }
    }
    return first;
}

static void *work(void *argument) {
    Worker *worker = argument;
    Archiver *archiver = worker->archiver;
    pthread_mutex_lock(&archiver->mutex);
    while (!archiver->is_stopping) {
        Followed *followed = first_due(archiver);
        int64_t wait_us =
            followed == NULL ? LISTING_INTERVAL_US : followed->due_us - clock_steady_us();
        if (wait_us > 0) {
            thread_wait_for(&archiver->changed, &archiver->mutex, wait_us);
            continue;
        }
        followed->is_busy = true;
        pthread_mutex_unlock(&archiver->mutex);
        catch_up_if_due(&archiver->context, followed, worker->catalog);
        wait_us = take_turn(followed, worker->catalog);
        note_stall(followed, worker->catalog);
        pthread_mutex_lock(&archiver->mutex);
        followed->due_us = clock_steady_us() + wait_us;
        followed->is_busy = false;
    }
    pthread_mutex_unlock(&archiver->mutex);
    return NULL;
}

static void free_followed(Followed *followed) {
    if (followed->archiver != NULL) {
        table_archiver_free(followed->archiver);
    }
    arena_free(&followed->arena);
    free(followed);
}

static bool is_current(const Followed *followed, TableList tables, Arena *arena) {
    for (size_t i = 0; i < tables.count; i++) {
        if (uuid_equal(tables.items[i].uuid, followed->table.uuid)) {
            return strcmp(table_definition_to_json(&tables.items[i].definition, arena),
                          followed->definition_json) == 0;
        }
    }
    return false;
}

/* What an outdated table had gathered is still in its topic, and is read again. */
static void drop_outdated(Archiver *archiver, Catalog *catalog, TableList tables, Arena *arena) {
    for (Followed **link = &archiver->tables; *link != NULL;) {
        Followed *followed = *link;
        if (is_current(followed, tables, arena)) {
            link = &followed->next;
            continue;
        }
        pthread_mutex_lock(&archiver->mutex);
        followed->is_outdated = true;
        while (followed->is_busy) {
            thread_wait_for(&archiver->changed, &archiver->mutex, US_PER_MS);
        }
        *link = followed->next;
        pthread_mutex_unlock(&archiver->mutex);
        stall_note_update(&followed->stall, catalog, followed->table.id, NULL);
        free_followed(followed);
    }
}

static Status follow(Archiver *archiver, const Table *table, Error *error) {
    for (const Followed *followed = archiver->tables; followed != NULL; followed = followed->next) {
        if (uuid_equal(followed->table.uuid, table->uuid)) {
            return STATUS_OK;
        }
    }
    Followed *followed = memory_zeroed(1, sizeof *followed);
    followed->table = *table;
    followed->definition_json = table_definition_to_json(&table->definition, &followed->arena);
    if (table_definition_from_json(followed->definition_json, &followed->arena,
                                   &followed->table.definition, error) != STATUS_OK) {
        free_followed(followed);
        return error->status;
    }
    followed->archiver = table_archiver_new(
        &archiver->context, archiver->flusher, &followed->table,
        stream_traits(archiver->context.stream)->shares_partitions ? ARCHIVE_OWN_SHARE
                                                                   : ARCHIVE_ALL_PARTITIONS);
    pthread_mutex_lock(&archiver->mutex);
    followed->next = archiver->tables;
    archiver->tables = followed;
    pthread_cond_broadcast(&archiver->changed);
    pthread_mutex_unlock(&archiver->mutex);
    return STATUS_OK;
}

static Status list_tables(Archiver *archiver, Catalog *catalog, Error *error) {
    Arena arena = {0};
    TableList tables = {0};
    Status status = catalog_list_tables(catalog, NULL, &arena, &tables, error);
    if (status == STATUS_OK) {
        drop_outdated(archiver, catalog, tables, &arena);
    }
    for (size_t i = 0; i < tables.count && status == STATUS_OK; i++) {
        if (archiver->only_table_id == 0 || archiver->only_table_id == tables.items[i].id) {
            status = follow(archiver, &tables.items[i], error);
        }
    }
    arena_free(&arena);
    return status;
}

static void *keep_listing(void *argument) {
    Worker *worker = argument;
    Archiver *archiver = worker->archiver;
    for (bool is_stopping = false; !is_stopping;) {
        pthread_mutex_lock(&archiver->mutex);
        if (!archiver->is_stopping) {
            thread_wait_for(&archiver->changed, &archiver->mutex, LISTING_INTERVAL_US);
        }
        is_stopping = archiver->is_stopping;
        pthread_mutex_unlock(&archiver->mutex);
        Error error;
        if (list_tables(archiver, worker->catalog, &error) != STATUS_OK) {
            logging_write_error(LOG_LEVEL_ERROR, "archiver", &error);
        }
    }
    return NULL;
}

static void free_archiver(Archiver *archiver) {
    while (archiver->tables != NULL) {
        Followed *followed = archiver->tables;
        archiver->tables = followed->next;
        free_followed(followed);
    }
    flusher_stop(archiver->flusher);
    for (size_t i = 0; i < archiver->worker_count; i++) {
        catalog_close(archiver->workers[i].catalog);
    }
    pthread_cond_destroy(&archiver->changed);
    pthread_mutex_destroy(&archiver->mutex);
    free(archiver);
}

Status archiver_start(const ArchiveContext *context, const Table *table, Archiver **archiver,
                      Error *error) {
    if (stream_check_reachable(context->stream, error) != STATUS_OK) {
        return error->status;
    }
    size_t worker_count = 1 + thread_core_count();
    Archiver *made = memory_zeroed(1, sizeof *made + worker_count * sizeof(Worker));
    made->context = *context;
    made->only_table_id = table == NULL ? 0 : table->id;
    made->flusher = flusher_start(context, thread_core_count());
    pthread_mutex_init(&made->mutex, NULL);
    pthread_cond_init(&made->changed, NULL);
    Status status = list_tables(made, context->catalog, error);
    while (status == STATUS_OK && made->worker_count < worker_count) {
        Worker *worker = &made->workers[made->worker_count];
        worker->archiver = made;
        status = catalog_connect_again(context->catalog, &worker->catalog, error);
        made->worker_count += status == STATUS_OK;
    }
    if (status != STATUS_OK) {
        free_archiver(made);
        return status;
    }
    for (size_t i = 0; i < worker_count; i++) {
        made->workers[i].thread = thread_start(i == 0 ? "list tables" : "archive",
                                               i == 0 ? keep_listing : work, &made->workers[i]);
    }
    *archiver = made;
    return STATUS_OK;
}

static Followed *find_current(const Archiver *archiver, const Table *table, Arena *arena) {
    Followed *followed = archiver->tables;
    while (followed != NULL &&
           (followed->is_outdated || !is_current(followed, (TableList){table, 1}, arena))) {
        followed = followed->next;
    }
    return followed;
}

/* Takes the table's next turn. NULL if it is not followed as the caller knows it. */
static Followed *borrow(Archiver *archiver, const Table *table) {
    Arena arena = {0};
    Followed *followed = NULL;
    pthread_mutex_lock(&archiver->mutex);
    while ((followed = find_current(archiver, table, &arena)) != NULL && followed->is_busy) {
        followed->is_wanted = true;
        arena_free(&arena);
        thread_wait_for(&archiver->changed, &archiver->mutex, 5 * US_PER_MS);
    }
    if (followed != NULL) {
        followed->is_busy = true;
        followed->is_wanted = false;
    }
    pthread_mutex_unlock(&archiver->mutex);
    arena_free(&arena);
    return followed;
}

Status archiver_flush(Archiver *archiver, Catalog *catalog, const Table *table,
                      ArchiveProgress progress, ArchiveTotals *totals, Error *error) {
    ArchiveContext context = archiver->context;
    context.catalog = catalog;
    Status status = STATUS_END;
    Followed *followed = borrow(archiver, table);
    if (followed != NULL) {
        status = archive_once_with(&context, table, archiver->flusher, followed->archiver, progress,
                                   totals, error);
        note_stall(followed, catalog);
        pthread_mutex_lock(&archiver->mutex);
        followed->due_us = clock_steady_us();
        followed->is_busy = false;
        pthread_cond_broadcast(&archiver->changed);
        pthread_mutex_unlock(&archiver->mutex);
    }
    return status != STATUS_END ? status
                                : archive_once_with(&context, table, archiver->flusher, NULL,
                                                    progress, totals, error);
}

bool archiver_lend_memory(Archiver *archiver, size_t size_bytes) {
    return budget_lend(flusher_budget(archiver->flusher), size_bytes);
}

static Status drain(Followed *followed, Catalog *catalog, int64_t wait_us, int64_t until_us,
                    Error *error) {
    Status status = STATUS_OK;
    do {
        status = read_for_a_while(followed, catalog, clock_steady_us() < until_us ? wait_us : 0,
                                  until_us, error);
        if (status == STATUS_OK || status == STATUS_END) {
            status = table_archiver_finish(followed->archiver, catalog, error);
        }
    } while (status == STATUS_CONFLICT && clock_steady_us() < until_us);
    /* Another worker has the records, or there is no topic to have any. */
    return status == STATUS_CONFLICT || status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

Status archiver_stop(Archiver *archiver, Error *error) {
    pthread_mutex_lock(&archiver->mutex);
    archiver->is_stopping = true;
    pthread_cond_broadcast(&archiver->changed);
    pthread_mutex_unlock(&archiver->mutex);
    for (size_t i = 0; i < archiver->worker_count; i++) {
        pthread_join(archiver->workers[i].thread, NULL);
    }

    Status status = STATUS_OK;
    int64_t until_us = clock_steady_us() + DRAIN_US;
    int64_t wait_us = stream_traits(archiver->context.stream)->replicates ? DRAIN_WAIT_US : 0;
    for (Followed *followed = archiver->tables; followed != NULL; followed = followed->next) {
        Error failure;
        stall_note_update(&followed->stall, archiver->workers[0].catalog, followed->table.id, NULL);
        if (drain(followed, archiver->workers[0].catalog, wait_us, until_us, &failure) ==
            STATUS_OK) {
            continue;
        }
        if (status != STATUS_OK) {
            logging_write_error(LOG_LEVEL_ERROR, "archiver", error);
        }
        *error = failure;
        status = failure.status;
    }
    free_archiver(archiver);
    return status;
}
