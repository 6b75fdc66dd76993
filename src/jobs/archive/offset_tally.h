/* What became of each offset read since the last flush: the ledger's next spans. */
#pragma once

#include "table/catalog/entries.h"

typedef struct {
    LedgerSpan span; /* open: it ends where reading has come to */
    int64_t first_reject_offset;
    int64_t last_reject_offset;
    int64_t reject_count;
} PartitionTally;

typedef struct {
    PartitionTally *partitions;
    int32_t partition_count;
    LedgerSpan *closed;
    size_t closed_count;
    size_t closed_capacity;
    bool is_empty;
} OffsetTally;

OffsetTally offset_tally_new(Uuid incarnation, const int64_t *offsets, int32_t partition_count);
void offset_tally_free(OffsetTally *tally);

/* The offsets up to `next_offset` that have not been counted had no record to deliver. */
static inline LedgerSpan *offset_tally_advance(OffsetTally *tally, int32_t partition,
                                               int64_t next_offset) {
    LedgerSpan *span = &tally->partitions[partition].span;
    ASSERT(next_offset >= span->next_offset);
    tally->is_empty &= next_offset == span->next_offset;
    span->next_offset = next_offset;
    return span;
}

static inline void offset_tally_archived(OffsetTally *tally, int32_t partition, int64_t last_offset,
                                         size_t count) {
    offset_tally_advance(tally, partition, last_offset + 1)->archived += (int64_t)count;
}

static inline void offset_tally_tombstone(OffsetTally *tally, int32_t partition, int64_t offset) {
    offset_tally_advance(tally, partition, offset + 1)->tombstones++;
}

void offset_tally_rejected(OffsetTally *tally, int32_t partition, int64_t offset);
/* The offsets up to `next_offset` had left the topic. */
void offset_tally_lost(OffsetTally *tally, int32_t partition, int64_t next_offset);

typedef struct {
    LedgerSpan *spans;
    size_t span_count;
    SourceRange *reject_sources;
    size_t reject_source_count;
} TalliedOffsets;

/* Moves the counts into `arena`. The tally goes on, empty, from where it is. */
TalliedOffsets offset_tally_take(OffsetTally *tally, Arena *arena);
