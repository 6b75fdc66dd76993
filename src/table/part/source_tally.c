#include "table/part/source_tally.h"

/* Adds the partition if need be. */
static SourceRange *source_of(SourceTally *tally, int32_t partition) {
    size_t low = 0;
    for (size_t high = tally->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (tally->sources[middle].partition < partition) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (low == tally->count || tally->sources[low].partition != partition) {
        tally->sources = arena_grow(tally->arena, tally->sources, &tally->capacity,
                                    tally->count + 1, sizeof *tally->sources);
        memmove(tally->sources + low + 1, tally->sources + low,
                (tally->count++ - low) * sizeof *tally->sources);
        tally->sources[low] = (SourceRange){
            .incarnation = tally->incarnation, .partition = partition, .first_offset = INT64_MAX};
    }
    return tally->sources + low;
}

void source_tally_add(SourceTally *tally, const Batch *batch, const uint32_t *rows,
                      size_t row_count) {
    const int64_t *partitions = batch_column(batch, COLUMN_NAME_PARTITION)->integers;
    const int64_t *offsets = batch_column(batch, COLUMN_NAME_OFFSET)->integers;
    /* The batch's own order is quicker: it has long runs from one partition. */
    bool is_whole_batch = row_count == batch->row_count;
    uint64_t digest = tally->digest;
    for (size_t i = 0; i < row_count;) {
        int64_t partition = partitions[is_whole_batch ? i : rows[i]];
        SourceRange *source = source_of(tally, (int32_t)partition);
        SourceRange range = *source;
        for (; i < row_count; i++, range.count++) {
            size_t row = is_whole_batch ? i : rows[i];
            if (partitions[row] != partition) {
                break;
            }
            range.first_offset = MIN_OF(range.first_offset, offsets[row]);
            range.next_offset = MAX_OF(range.next_offset, offsets[row] + 1);
            digest += part_hash_offset(partition, offsets[row]);
        }
        *source = range;
    }
    tally->digest = digest;
}

void source_tally_describe(const SourceTally *tally, Part *part) {
    part->sources = tally->sources;
    part->source_count = tally->count;
    part->offsets_digest = tally->digest;
}
