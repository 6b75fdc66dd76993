/* The one rewriter: streams sorted parts into one new sorted part, within its memory whatever
 * their sizes, and with one input open at a time. Of the inputs it reads only data.parquet. */
#pragma once

#include "format/columns/batch.h"
#include "table/part/merge_inputs.h"

#define REWRITE_DEFAULT_MEMORY_BYTES (24 * MIB)

typedef struct {
    const Table *table;
    /* Of one day and one incarnation. Rows that tie in key and time keep this order. */
    PartList inputs;
    /* What is read: fields that an input lacks are null, and those that this lacks are left out. */
    const Schema *schema;
    /* What is written, if it differs: the same fields at the same positions, as `change` leaves
     * their ids and types. */
    const Schema *target;
    /* For a single input: a bit for each row, set to leave it out. One row must stay. May be NULL.
     */
    const uint8_t *omitted;
    size_t memory_bytes; /* beside the Parquet writer's own; 0 for the default */
    /* Gets each row group before it is written, and may change any column but the attributes',
     * `_partition` and `_offset`. Anything but STATUS_OK ends the rewrite. May be NULL. */
    Status (*change)(void *context, Batch *rows, Error *error);
    void *context;
    FetchWatcher watcher;
} PartRewrite;

static inline bool row_is_marked(const uint8_t *bits, int64_t row) {
    return bits[row / 8] >> (row % 8) & 1;
}

/* The most inputs that suit this memory. */
size_t part_rewrite_max_inputs(size_t memory_bytes);
/* `output` arrives with its id and path, and leaves complete. After a failure it has no manifest.
 * STATUS_CORRUPT if the rows are not those that the inputs' entries say. */
MUST_CHECK Status part_rewrite(Store *store, const PartRewrite *rewrite, Arena *arena, Part *output,
                               Error *error);
