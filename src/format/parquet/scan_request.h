/* What to read from a Parquet file. */
#pragma once

#include "format/columns/batch.h"
#include "format/parquet/statistics.h"

/* The pointers must stay valid until the scan ends. */
typedef struct {
    /* The caller's, and reusable from file to file. Its fields are matched to the file's by id,
     * and are null where the file lacks the id. */
    Batch *batch;
    /* One flag for each of the batch's fields, or NULL for all. The others stay null,
     * but for the structs around a wanted one. */
    const bool *wanted;
    /* Ascending and not overlapping. NULL for every row. */
    const RowRange *ranges;
    size_t range_count;
    /* About how much memory the rows of one step may take; 0 for 1 MiB. */
    size_t batch_bytes;
} ScanRequest;
