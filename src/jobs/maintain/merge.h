/* Expiry and merging: retires the parts that are past the table's `ttl`, and turns small parts
 * into large ones. docs/merge-and-vacuum.md has the rules.
 *
 * Fault points, with the table's name as subject: merge.reserved, merge.written, merge.committed,
 * expiry.planned, expiry.committed. */
#pragma once

#include "jobs/archive/archiver.h"

typedef enum {
    /* For `serve`: a past day is finished once no rows have come for it for a while. */
    MERGE_PATIENTLY,
    MERGE_PAST_DAYS, /* every past day is finished */
    MERGE_ALL_DAYS,  /* today and later days too */
} MergePace;

/* One commit. */
typedef struct {
    const Table *table;
    bool is_expiry;
    int64_t day;
    size_t input_count;
    int64_t row_count;
    uint64_t input_bytes;
    uint64_t output_bytes; /* 0 for an expiry, and in a dry run */
} MergeStep;

/* A zeroed one will do. */
typedef struct {
    MergePace pace;
    bool is_dry_run; /* reports the first round of steps, and takes none */
    /* One in this process, which lends a quarter of archive_memory while a part is being written.
     * Without it the merge has all of the context's memory. */
    Archiver *archiver;
    /* Called after each step; anything but STATUS_OK ends the run. May be NULL. */
    Status (*visit)(void *context, const MergeStep *step, Error *error);
    /* Asked often; true ends the run with STATUS_CANCELLED. May be NULL. */
    bool (*is_cancelled)(void *context);
    void *context; /* of both */
} MergeRun;

/* Expires and merges until nothing is left to do; the caller publishes. With nothing to do it only
 * reads the catalog, so it can be called every few seconds. A day that fails does not hold up the
 * others. While another worker has the table's lease, MERGE_PATIENTLY does nothing and the other
 * paces wait. */
MUST_CHECK Status merge_table(const ArchiveContext *context, const Table *table,
                              const MergeRun *run, Error *error);
