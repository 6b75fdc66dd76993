#include "jobs/archive/offset_tally.h"

#include <stdlib.h>

static LedgerSpan span_at(Uuid incarnation, int32_t partition, int64_t offset) {
    return (LedgerSpan){.incarnation = incarnation,
                        .partition = partition,
                        .kind = LEDGER_READ,
                        .first_offset = offset,
                        .next_offset = offset};
}

OffsetTally offset_tally_new(Uuid incarnation, const int64_t *offsets, int32_t partition_count) {
    OffsetTally tally = {.partition_count = partition_count, .is_empty = true};
    tally.partitions = memory_zeroed((size_t)partition_count, sizeof *tally.partitions);
    for (int32_t i = 0; i < partition_count; i++) {
        tally.partitions[i].span = span_at(incarnation, i, offsets[i]);
    }
    return tally;
}

void offset_tally_free(OffsetTally *tally) {
    free(tally->partitions);
    free(tally->closed);
    *tally = (OffsetTally){.is_empty = true};
}

static void close_span(OffsetTally *tally, LedgerSpan *span) {
    int64_t length = span->next_offset - span->first_offset;
    if (span->kind == LEDGER_READ) {
        span->undelivered = length - span->archived - span->rejected - span->tombstones;
    }
    if (length > 0) {
        tally->closed = memory_grow(tally->closed, &tally->closed_capacity, tally->closed_count + 1,
                                    sizeof *span);
        tally->closed[tally->closed_count++] = *span;
    }
    *span = span_at(span->incarnation, span->partition, span->next_offset);
}

void offset_tally_rejected(OffsetTally *tally, int32_t partition, int64_t offset) {
    PartitionTally *counts = &tally->partitions[partition];
    offset_tally_advance(tally, partition, offset + 1)->rejected++;
    if (counts->reject_count++ == 0) {
        counts->first_reject_offset = offset;
    }
    counts->last_reject_offset = offset;
}

void offset_tally_lost(OffsetTally *tally, int32_t partition, int64_t next_offset) {
    close_span(tally, &tally->partitions[partition].span);
    LedgerSpan *span = offset_tally_advance(tally, partition, next_offset);
    span->kind = LEDGER_LOST;
    close_span(tally, span);
}

TalliedOffsets offset_tally_take(OffsetTally *tally, Arena *arena) {
    TalliedOffsets taken = {
        .reject_sources = arena_zeroed(arena, (size_t)tally->partition_count, sizeof(SourceRange))};
    for (int32_t i = 0; i < tally->partition_count; i++) {
        PartitionTally *counts = &tally->partitions[i];
        close_span(tally, &counts->span);
        if (counts->reject_count > 0) {
            taken.reject_sources[taken.reject_source_count++] =
                (SourceRange){counts->span.incarnation, i, counts->first_reject_offset,
                              counts->last_reject_offset + 1, counts->reject_count};
        }
        counts->reject_count = 0;
    }
    taken.spans = arena_zeroed(arena, tally->closed_count, sizeof *taken.spans);
    for (; taken.span_count < tally->closed_count; taken.span_count++) {
        taken.spans[taken.span_count] = tally->closed[taken.span_count];
    }
    tally->closed_count = 0;
    tally->is_empty = true;
    return taken;
}
