/* Archives one table up to its topic's present end, on the caller's thread. */
#include "jobs/archive/archive_once.h"

#include "base/fault.h"
#include "base/logging.h"
#include "jobs/archive/catch_up.h"

enum { MAX_FAILURES = 3, MAX_CONFLICTS_WITHOUT_PROGRESS = 100 };
#define READ_TIMEOUT_US (100 * US_PER_MS)
#define STALL_US (5 * US_PER_SECOND)
#define RETRY_DELAY_US (100 * US_PER_MS)

typedef struct {
    const ArchiveContext *context;
    const Table *table;
    ArchiveProgress progress;
    TableArchiver *archiver;
    Arena arena;
    TopicState goal;
    int64_t total_offsets; /* -1 until they are known */
    int64_t left_at_first; /* in the latest attempt */
    int64_t read_us;       /* when a chunk last came */
} Run;

static Status set_goal(Run *run, Error *error) {
    run->total_offsets = -1;
    return stream_topic_survey(run->context->stream, run->table->definition.topic, &run->arena,
                               &run->goal, error);
}

/* A reader waits for ever for a leader that is down. This fails with the reason instead, or learns
 * the end of a partition that had none. */
static Status look_into_stall(Run *run, Error *error) {
    TopicState now;
    if (stream_topic_state(run->context->stream, run->table->definition.topic, &run->arena, &now,
                           error) != STATUS_OK) {
        return error->status;
    }
    run->goal = now;
    run->read_us = clock_steady_us();
    return STATUS_OK;
}

static Status attempt(Run *run, Error *error) {
    Catalog *catalog = run->context->catalog;
    for (bool is_first = true;; is_first = false) {
        Status status =
            table_archiver_read(run->archiver, catalog, is_first ? 0 : READ_TIMEOUT_US, error);
        if (status != STATUS_OK && status != STATUS_END) {
            return status;
        }
        if (!table_archiver_has_all_partitions(run->archiver)) {
            return error_set(error, STATUS_END, "other workers have some of the partitions");
        }
        if (status == STATUS_OK || is_first) {
            run->read_us = clock_steady_us();
        } else if (clock_steady_us() - run->read_us >= STALL_US &&
                   look_into_stall(run, error) != STATUS_OK) {
            return error->status;
        }
        int64_t left = table_archiver_offsets_left(run->archiver, &run->goal);
        if (left == 0 || table_archiver_registry_failure(run->archiver) != NULL) {
            return table_archiver_finish(run->archiver, catalog, error);
        }
        if (left < 0) {
            if (set_goal(run, error) != STATUS_OK) {
                return error->status;
            }
            continue;
        }
        if (is_first) {
            run->left_at_first = left;
        }
        run->total_offsets = MAX_OF(run->total_offsets, left);
        if (run->progress.report != NULL &&
            !run->progress.report(run->progress.context, run->total_offsets - left,
                                  run->total_offsets)) {
            return error_set(error, STATUS_CANCELLED,
                             "interrupted; what was not committed is still in topic \"%s\"",
                             run->table->definition.topic);
        }
    }
}

static Status attempt_until_done(Run *run, Error *error) {
    /* One that was running may know fewer partitions than the goal. */
    Status reviewed = table_archiver_review(run->archiver, run->context->catalog, error);
    if (reviewed != STATUS_OK && reviewed != STATUS_CONFLICT) {
        return reviewed;
    }
    int failures = 0;
    int conflicts = 0;
    for (;;) {
        int64_t left_before = run->left_at_first;
        Status status = attempt(run, error);
        if (status == STATUS_CONFLICT) {
            conflicts = run->left_at_first == left_before ? conflicts + 1 : 0;
            if (conflicts < MAX_CONFLICTS_WITHOUT_PROGRESS) {
                continue;
            }
        }
        if ((status != STATUS_IO && status != STATUS_UNAVAILABLE) || ++failures == MAX_FAILURES) {
            return status;
        }
        logging_write(LOG_LEVEL_WARNING, "archiver", "%s; trying again", error->message);
        clock_sleep_us(RETRY_DELAY_US * failures);
    }
}

/* Flushes only warn of a publish that failed. Here it is tried for the last time. */
static Status publish_at_end(const ArchiveContext *context, const Table *table, Error *error) {
    Status status = table_catch_up(context, context->catalog, table, CATCH_UP_AND_MEND, error);
    if (status == STATUS_OK || *error->hint != '\0') {
        return status;
    }
    return error_hint(error, "what was archived is committed, and the next run publishes it");
}

Status archive_once_with(const ArchiveContext *context, const Table *table, Flusher *flusher,
                         TableArchiver *running, ArchiveProgress progress, ArchiveTotals *totals,
                         Error *error) {
    *totals = (ArchiveTotals){0};
    /* Nothing is added to storage that is not this catalog's. Any other failure can wait. */
    if (table_catch_up(context, context->catalog, table, CATCH_UP_CHANGES, error) == STATUS_USAGE) {
        return STATUS_USAGE;
    }
    Run run = {.context = context,
               .table = table,
               .progress = progress,
               .archiver = running != NULL ? running
                                           : table_archiver_new(context, flusher, table,
                                                                ARCHIVE_ALL_PARTITIONS)};
    table_archiver_take_totals(run.archiver);
    Status status = set_goal(&run, error);
    if (status == STATUS_OK) {
        status = attempt_until_done(&run, error);
    }
    if (status == STATUS_OK && table_archiver_registry_failure(run.archiver) != NULL) {
        *error = *table_archiver_registry_failure(run.archiver);
        status = error_prefix(error, "cannot archive table \"%s\"", table->definition.name);
    }
    if (status == STATUS_OK && table_archiver_has_left_partitions_out(run.archiver)) {
        status = error_set(error, STATUS_CORRUPT,
                           "table \"%s\" lacks records of topic \"%s\" that cannot be read",
                           table->definition.name, table->definition.topic);
    }
    *totals = table_archiver_take_totals(run.archiver);
    if (running == NULL) {
        table_archiver_free(run.archiver);
    }
    if (status == STATUS_OK) {
        status = publish_at_end(context, table, error);
    }
    arena_free(&run.arena);
    return status == STATUS_OK ? fault_check("archive.done", table->definition.name, error)
                               : status;
}
