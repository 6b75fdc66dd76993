/* Which offsets a part's rows come from: its `sources` and its `offsets_digest`. */
#pragma once

#include "format/columns/batch.h"
#include "table/catalog/entries.h"

/* Starts with only `arena` and `incarnation` set. */
typedef struct {
    Arena *arena;
    Uuid incarnation;
    SourceRange *sources; /* by partition */
    size_t count;
    size_t capacity;
    uint64_t digest;
} SourceTally;

/* Counts these rows of `batch`, none of which is there twice. */
void source_tally_add(SourceTally *tally, const Batch *batch, const uint32_t *rows,
                      size_t row_count);
void source_tally_describe(const SourceTally *tally, Part *part);
