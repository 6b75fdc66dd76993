#include "jobs/archive/import_archiving.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/logging.h"
#include "jobs/archive/archive_once.h"
#include "jobs/archive/catch_up.h"

#define READ_TIMEOUT_US (100 * US_PER_MS)

typedef struct {
    Uuid incarnation;
    int32_t partition;
    int64_t next_offset;
} Limit;

struct ImportArchiving {
    const ArchiveContext *context;
    const Table *table;
    Flusher *flusher;
    TableArchiver *archiver; /* the thread's while that runs, as are the next two */
    PartitionRange *ranges;
    size_t range_capacity;
    pthread_t thread;
    Catalog *catalog; /* the thread's own; NULL while there is no thread */
    bool has_stopped_early;

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    Limit limit;
    bool is_recalled;
    atomic_bool is_busy;
};

ImportArchiving *import_archiving_new(const ArchiveContext *context, const Table *table) {
    ImportArchiving *archiving = memory_zeroed(1, sizeof *archiving);
    *archiving = (ImportArchiving){.context = context,
                                   .table = table,
                                   .flusher = flusher_start(context, 1),
                                   .mutex = PTHREAD_MUTEX_INITIALIZER,
                                   .changed = PTHREAD_COND_INITIALIZER};
    archiving->archiver =
        table_archiver_new(context, archiving->flusher, table, ARCHIVE_ALL_PARTITIONS);
    return archiving;
}

static int64_t count_offsets_left(ImportArchiving *archiving) {
    Limit limit = archiving->limit;
    size_t count = (size_t)limit.partition + 1;
    archiving->ranges =
        memory_grow(archiving->ranges, &archiving->range_capacity, count, sizeof(PartitionRange));
    memset(archiving->ranges, 0, count * sizeof(PartitionRange));
    archiving->ranges[limit.partition].end_offset = limit.next_offset;
    TopicState goal = {.incarnation = limit.incarnation,
                       .partitions = archiving->ranges,
                       .partition_count = (int32_t)count};
    return table_archiver_offsets_left(archiving->archiver, &goal);
}

/* False once the thread is to end. */
static bool await_work(ImportArchiving *archiving) {
    pthread_mutex_lock(&archiving->mutex);
    while (!archiving->is_recalled && count_offsets_left(archiving) <= 0) {
        archiving->is_busy = false;
        pthread_cond_wait(&archiving->changed, &archiving->mutex);
    }
    bool goes_on = !archiving->is_recalled;
    archiving->is_busy = goes_on;
    pthread_mutex_unlock(&archiving->mutex);
    return goes_on;
}

/* STATUS_END if nothing came. */
static Status read_chunk(ImportArchiving *archiving, Catalog *catalog) {
    Error error;
    Status status = table_archiver_read(archiving->archiver, catalog, READ_TIMEOUT_US, &error);
    if (status == STATUS_IO || status == STATUS_UNAVAILABLE) {
        logging_write(LOG_LEVEL_WARNING, "archiver", "%s; trying again later", error.message);
    }
    return table_archiver_registry_failure(archiving->archiver) != NULL ? STATUS_UNAVAILABLE
                                                                        : status;
}

static void *follow(void *argument) {
    ImportArchiving *archiving = argument;
    const ArchiveContext *context = archiving->context;
    Catalog *catalog = archiving->catalog;
    Error ignored;
    /* Nothing is added to storage that is not this catalog's. */
    Status status = table_catch_up(context, catalog, archiving->table, CATCH_UP_CHANGES, &ignored);
    while ((status == STATUS_OK || status == STATUS_END) && await_work(archiving)) {
        status = read_chunk(archiving, catalog);
    }
    archiving->has_stopped_early = status != STATUS_OK && status != STATUS_END;
    archiving->is_busy = false;
    return NULL;
}

bool import_archiving_is_busy(ImportArchiving *archiving) {
    return archiving->is_busy;
}

void import_archiving_advance(ImportArchiving *archiving, const ImportRecord *import) {
    pthread_mutex_lock(&archiving->mutex);
    archiving->limit = (Limit){import->incarnation, import->partition, import->next_offset};
    pthread_cond_signal(&archiving->changed);
    pthread_mutex_unlock(&archiving->mutex);
}

void import_archiving_start(ImportArchiving *archiving) {
    Error ignored;
    if (archiving->catalog == NULL &&
        catalog_connect_again(archiving->context->catalog, &archiving->catalog, &ignored) ==
            STATUS_OK) {
        archiving->thread = thread_start("import-archive", follow, archiving);
    }
}

static void recall(ImportArchiving *archiving) {
    if (archiving->catalog == NULL) {
        return;
    }
    pthread_mutex_lock(&archiving->mutex);
    archiving->is_recalled = true;
    pthread_cond_signal(&archiving->changed);
    pthread_mutex_unlock(&archiving->mutex);
    pthread_join(archiving->thread, NULL);
    catalog_close(archiving->catalog);
    archiving->catalog = NULL;
}

/* archive_once_with begins by waiting for a flush under way, which this lets decoding overlap. */
static void read_to_limit(ImportArchiving *archiving, ArchiveProgress progress) {
    int64_t total = count_offsets_left(archiving);
    for (int64_t left = total; left > 0 && progress.report(progress.context, total - left, total) &&
                               read_chunk(archiving, archiving->context->catalog) == STATUS_OK;) {
        left = count_offsets_left(archiving);
    }
}

Status import_archiving_finish(ImportArchiving *archiving, ArchiveProgress progress, Error *error) {
    bool has_started = archiving->catalog != NULL;
    recall(archiving);
    if (has_started && !archiving->has_stopped_early) {
        read_to_limit(archiving, progress);
    }
    return archive_once_with(archiving->context, archiving->table, archiving->flusher,
                             archiving->archiver, progress, &(ArchiveTotals){0}, error);
}

void import_archiving_free(ImportArchiving *archiving) {
    if (archiving == NULL) {
        return;
    }
    recall(archiving);
    table_archiver_free(archiving->archiver);
    flusher_stop(archiving->flusher);
    free(archiving->ranges);
    free(archiving);
}
