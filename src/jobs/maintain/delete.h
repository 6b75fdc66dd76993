/* `table delete`: rewrites the parts that have rows meeting a condition, without those rows, in one
 * commit.
 *
 * Fault points, with the table's name as subject: delete.reserved, delete.part, delete.written,
 * delete.committed. */
#pragma once

#include "jobs/archive/archiver.h"
#include "jobs/maintain/table_lease.h"

typedef struct {
    int64_t row_count;
    size_t rewritten_parts;
    size_t emptied_parts; /* retired with nothing in their place */
    size_t lost_parts;    /* which it cannot reach */
} DeleteOutcome;

/* A dry run only counts. STATUS_USAGE unless `where` is one valid condition. The caller publishes.
 */
MUST_CHECK Status delete_rows(const ArchiveContext *context, const Table *table, const char *where,
                              bool is_dry_run, Cancellation cancellation, DeleteOutcome *outcome,
                              Error *error);
