/* Sends a table's rows back into a topic as records. Opening makes the plan, so that the topic can
 * be made or judged before anything is sent. */
#pragma once

#include "jobs/archive/archiver.h"
#include "stream/client/producer.h"

typedef struct Restore Restore;

typedef struct {
    int64_t record_count;
    int32_t partition_count; /* that the records need */
    size_t largest_bytes;    /* as stream_producer_record_bytes counts them */
    int64_t greatest_age_ms; /* by the records' timestamps */
} RestorePlan;

typedef struct {
    const char *where;          /* NULL for every row */
    bool as_json;               /* rebuilt from the columns, even where the bytes were kept */
    bool (*is_cancelled)(void); /* may be NULL */
} RestoreOptions;

/* Reads and sorts the rows, as of one commit. `context` and `table` must outlive the result. */
MUST_CHECK Status restore_open(const ArchiveContext *context, const Table *table,
                               RestoreOptions options, Restore **restore, Error *error);
/* Accepts NULL. */
void restore_close(Restore *restore);
RestorePlan restore_plan(const Restore *restore);

/* Creates a topic that suits the plan, with no fewer partitions than the table's own has, so that
 * keys belong where they are put. A topic that exists is left as it is. */
MUST_CHECK Status restore_create_topic(Restore *restore, const char *topic, bool *was_created,
                                       Error *error);
/* Sends nothing to a topic that cannot take every record. Stops at the first failure, so that each
 * partition holds an unbroken beginning of its records. Fills in `totals` either way. Fault point:
 * restore.record (before each). */
MUST_CHECK Status restore_send(Restore *restore, const char *topic, ArchiveProgress progress,
                               ProducerTotals *totals, Error *error);
