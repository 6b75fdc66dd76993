/* Streams the rows of a source that may satisfy some conditions, with one part open at a time,
 * and then its live rows. */
#pragma once

#include "jobs/query/pruning.h"

typedef struct {
    TableSource *source;
    const bool *wanted; /* by field; the conditions' fields are among them */

    /* The current row. */
    Batch batch;
    size_t row;
    int64_t row_id;
    const Part *part; /* NULL for a live row */

    /* Counted in rows, to judge whether scanning again and again still pays. */
    int64_t work_done;
    int64_t work_per_pass; /* of reading all the parts that the catalog gave */

    ConditionList conditions;
    bool has_parts;
    TimeRange parts_range;
    PartList parts;
    size_t next_part;
    size_t opened_count;
    size_t next_expected;  /* the first part that the store has not been told of */
    size_t expected_count; /* of those that it has, and that are still to be opened */
    Arena arena;

    size_t next_piece; /* of the live rows */
    SpoolReader piece_reader;

    KeyScan *keys;      /* of the open part, if the source is an index */
    PartReader *reader; /* if it is not */
    uint64_t bytes_counted;
    int64_t first_row_id;
    RowRanges ranges;
    bool all_rows_match;
    size_t range;     /* the one that the next row comes from */
    int64_t part_row; /* the next row's position in the part */
    size_t next_row;  /* and in the batch */
} Scan;

Scan scan_new(TableSource *source, const bool *wanted);
void scan_free(Scan *scan);
/* Starts afresh. `conditions` must last until the next start. */
MUST_CHECK Status scan_start(Scan *scan, ConditionList conditions, Error *error);
/* Moves to the next row, or gives STATUS_END. */
MUST_CHECK Status scan_next(Scan *scan, Error *error);
