/* archive_once. A large backlog's partitions are dealt out to lanes, each with a thread and a share
 * of the memory. Lanes are to each other what workers on different machines are. */
#include <stdlib.h>

#include "base/clock.h"
#include "jobs/archive/archive_once.h"
#include "jobs/archive/catch_up.h"

/* With less memory, or a backlog below both of the others, a lane would write small parts. */
#define LEAST_LANE_BYTES (128 * MIB)
#define LEAST_BACKLOG_BYTES (64 * MIB)
enum { LEAST_BACKLOG_RECORDS = 200000 };

/* What a flush takes besides the budget, which a process allows for only once. */
#define FLUSH_SCRATCH_BYTES (16 * MIB)

#define SAMPLE_TIMEOUT_US US_PER_SECOND
#define REPORT_INTERVAL_US (50 * US_PER_MS)

typedef struct Lanes Lanes;

typedef struct {
    Lanes *all;
    ArchiveLane partitions;
    pthread_t thread;
    _Atomic int64_t records_done;
    _Atomic int64_t records_total;
    ArchiveTotals totals;
    Error outcome;
} Lane;

struct Lanes {
    ArchiveContext context; /* with one lane's memory */
    const Table *table;
    atomic_bool is_cancelled;
    pthread_mutex_t mutex;
    pthread_cond_t lane_ended;
    int32_t running_count;
    Lane lanes[];
};

/* In records. `offsets` are where each partition's backlog begins. */
static int64_t least_backlog(const TopicState *topic, const int64_t *offsets, int32_t lane_count) {
    int64_t least = INT64_MAX;
    for (int32_t lane = 0; lane < lane_count; lane++) {
        int64_t backlog = 0;
        for (int32_t p = lane; p < topic->partition_count; p += lane_count) {
            backlog += MAX_OF(topic->partitions[p].end_offset - offsets[p], 0);
        }
        least = MIN_OF(least, backlog);
    }
    return least;
}

/* The mean of the first few, or 0 if they cannot be read. */
static size_t sample_record_bytes(Stream *stream, const TopicState *topic, const int64_t *offsets) {
    Error ignored;
    StreamReader *reader = NULL;
    if (stream_reader_open(stream, topic, offsets, &reader, &ignored) != STATUS_OK) {
        return 0;
    }
    StreamChunk chunk = {0};
    size_t mean_bytes = 0;
    if (stream_reader_next(reader, SAMPLE_TIMEOUT_US, &chunk, &ignored) == STATUS_OK) {
        for (size_t i = 0; i < chunk.record_count; i++) {
            mean_bytes += chunk.records[i].value.size;
        }
        mean_bytes /= MAX_OF(chunk.record_count, 1);
    }
    stream_reader_close(reader);
    return mean_bytes;
}

static int32_t count_busy_lanes(Stream *stream, const TopicState *topic, const int64_t *offsets,
                                int32_t most) {
    enum { LEAST_SAMPLED_BACKLOG = 1000 };
    int64_t enough = LEAST_BACKLOG_RECORDS;
    if (least_backlog(topic, offsets, most) >= enough) {
        return most;
    }
    if (least_backlog(topic, offsets, 2) >= LEAST_SAMPLED_BACKLOG) {
        size_t record_bytes = sample_record_bytes(stream, topic, offsets);
        enough = MIN_OF(enough, (int64_t)(LEAST_BACKLOG_BYTES / MAX_OF(record_bytes, 1)) + 1);
    }
    int32_t count = most;
    while (count > 1 && least_backlog(topic, offsets, count) < enough) {
        count--;
    }
    return count;
}

static Status count_lanes(const ArchiveContext *context, const Table *table, Arena *arena,
                          int32_t *count, Error *error) {
    int32_t most = (int32_t)MIN_OF(thread_core_count(), context->memory_bytes / LEAST_LANE_BYTES);
    *count = 1;
    if (most <= 1) {
        return STATUS_OK;
    }
    TopicState topic;
    if (stream_topic_survey(context->stream, table->definition.topic, arena, &topic, error) !=
        STATUS_OK) {
        return error->status;
    }
    int64_t *offsets = arena_zeroed(arena, (size_t)topic.partition_count, sizeof *offsets);
    /* A single lane tries again after such a failure, and reports it. */
    if (catalog_load_positions(context->catalog, table->id, topic.incarnation,
                               topic.partition_count, offsets, error) != STATUS_OK) {
        return STATUS_OK;
    }
    for (int32_t p = 0; p < topic.partition_count; p++) {
        offsets[p] = MAX_OF(offsets[p], topic.partitions[p].start_offset);
    }
    *count = count_busy_lanes(context->stream, &topic, offsets, most);
    return STATUS_OK;
}

static Status archive_lane(const ArchiveContext *context, const Table *table, ArchiveLane lane,
                           ArchiveProgress progress, ArchiveTotals *totals, Error *error) {
    Flusher *flusher = flusher_start(context, 1);
    TableArchiver *archiver = table_archiver_new(context, flusher, table, ARCHIVE_ALL_PARTITIONS);
    table_archiver_keep_to_lane(archiver, lane);
    Status status = archive_once_with(context, table, flusher, archiver, progress, totals, error);
    table_archiver_free(archiver);
    flusher_stop(flusher);
    return status;
}

static bool note_progress(void *context, int64_t records_done, int64_t records_total) {
    Lane *lane = context;
    lane->records_total = records_total;
    lane->records_done = records_done;
    return !lane->all->is_cancelled;
}

static void *run_lane(void *argument) {
    Lane *lane = argument;
    Lanes *all = lane->all;
    ArchiveContext context = all->context;
    Status status = catalog_connect_again(all->context.catalog, &context.catalog, &lane->outcome);
    if (status == STATUS_OK) {
        status =
            archive_lane(&context, all->table, lane->partitions,
                         (ArchiveProgress){note_progress, lane}, &lane->totals, &lane->outcome);
        catalog_close(context.catalog);
    }
    lane->outcome.status = status;
    pthread_mutex_lock(&all->mutex);
    all->running_count--;
    pthread_cond_signal(&all->lane_ended);
    pthread_mutex_unlock(&all->mutex);
    return NULL;
}

static void report_until_done(Lanes *all, int32_t count, ArchiveProgress progress) {
    pthread_mutex_lock(&all->mutex);
    while (all->running_count > 0) {
        thread_wait_for(&all->lane_ended, &all->mutex, REPORT_INTERVAL_US);
        int64_t done = 0;
        int64_t total = 0;
        for (int32_t i = 0; i < count; i++) {
            done += all->lanes[i].records_done;
            total += all->lanes[i].records_total;
        }
        if (progress.report != NULL && !progress.report(progress.context, done, total)) {
            all->is_cancelled = true;
        }
    }
    pthread_mutex_unlock(&all->mutex);
}

static void add_totals(ArchiveTotals *sum, const ArchiveTotals *more) {
    sum->rows += more->rows;
    sum->rejects += more->rejects;
    sum->tombstones += more->tombstones;
    sum->rescued_values += more->rescued_values;
    sum->lost_records += more->lost_records;
    sum->parts += more->parts;
    sum->bytes += more->bytes;
}

/* A lane that fails does not stop the others. */
static Status archive_in_lanes(const ArchiveContext *context, const Table *table, int32_t count,
                               ArchiveProgress progress, ArchiveTotals *totals, Error *error) {
    Lanes *all = memory_zeroed(1, sizeof *all + (size_t)count * sizeof(Lane));
    all->context = *context;
    all->context.memory_bytes =
        (context->memory_bytes + FLUSH_SCRATCH_BYTES) / (size_t)count - FLUSH_SCRATCH_BYTES;
    all->table = table;
    all->running_count = count;
    pthread_mutex_init(&all->mutex, NULL);
    pthread_cond_init(&all->lane_ended, NULL);
    for (int32_t i = 0; i < count; i++) {
        all->lanes[i].all = all;
        all->lanes[i].partitions = (ArchiveLane){i, count};
        all->lanes[i].thread = thread_start("archive", run_lane, &all->lanes[i]);
    }
    report_until_done(all, count, progress);
    Status status = STATUS_OK;
    for (int32_t i = 0; i < count; i++) {
        pthread_join(all->lanes[i].thread, NULL);
        add_totals(totals, &all->lanes[i].totals);
        if (status == STATUS_OK && all->lanes[i].outcome.status != STATUS_OK) {
            *error = all->lanes[i].outcome;
            status = error->status;
        }
    }
    pthread_cond_destroy(&all->lane_ended);
    pthread_mutex_destroy(&all->mutex);
    free(all);
    /* The lanes may have set the table's consumer group out of order. */
    if (status == STATUS_OK) {
        table_catch_up_or_warn(context, context->catalog, table);
    }
    return status;
}

Status archive_once(const ArchiveContext *context, const Table *table, ArchiveProgress progress,
                    ArchiveTotals *totals, Error *error) {
    *totals = (ArchiveTotals){0};
    Arena arena = {0};
    int32_t count = 1;
    Status status = count_lanes(context, table, &arena, &count, error);
    arena_free(&arena);
    if (status != STATUS_OK) {
        return status;
    }
    return count > 1
               ? archive_in_lanes(context, table, count, progress, totals, error)
               : archive_lane(context, table, (ArchiveLane){.count = 1}, progress, totals, error);
}
