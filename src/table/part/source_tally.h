/* Which offsets a part's rows come from: its `sources` and its `offsets_digest`. */
#pragma once

#include "format/columns/batch.h"
#include "table/catalog/entries.h"

/* Stored digests depend on this. It ends in SplitMix64's finaliser. */
static inline uint64_t part_hash_offset(int64_t partition, int64_t offset) {
    uint64_t bits = (uint64_t)offset + ((uint64_t)partition + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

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
