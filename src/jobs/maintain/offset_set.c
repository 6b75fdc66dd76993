#include "jobs/maintain/offset_set.h"

#include <stdlib.h>

OffsetSet offset_set_new(PartList parts) {
    OffsetSet set = {0};
    for (size_t i = 0; i < parts.count; i++) {
        for (size_t j = 0; j < parts.items[i].source_count; j++) {
            const SourceRange *source = &parts.items[i].sources[j];
            set.incarnation = source->incarnation;
            while (set.partition_count <= source->partition) {
                set.partitions = memory_resize(set.partitions, (size_t)set.partition_count + 1,
                                               sizeof *set.partitions);
                set.partitions[set.partition_count++] = (OffsetBits){.first_offset = INT64_MAX};
            }
            OffsetBits *range = &set.partitions[source->partition];
            range->first_offset = MIN_OF(range->first_offset, source->first_offset);
            range->next_offset = MAX_OF(range->next_offset, source->next_offset);
        }
    }
    return set;
}

void offset_set_free(OffsetSet *set) {
    for (int32_t i = 0; i < set->partition_count; i++) {
        free(set->partitions[i].bits);
    }
    free(set->partitions);
    *set = (OffsetSet){0};
}

void offset_set_fill(OffsetSet *set) {
    for (int32_t i = 0; i < set->partition_count; i++) {
        OffsetBits *range = &set->partitions[i];
        if (range->next_offset > 0) {
            size_t size_bytes = (size_t)(range->next_offset - range->first_offset) / 8 + 1;
            range->bits = memset(memory_resize(range->bits, size_bytes, 1), 0xff, size_bytes);
        }
    }
}

static bool overlaps(const OffsetSet *set, int64_t partition, int64_t first_offset,
                     int64_t last_offset) {
    return partition >= 0 && partition < set->partition_count &&
           first_offset < set->partitions[partition].next_offset &&
           last_offset >= set->partitions[partition].first_offset;
}

bool offset_set_meets(const OffsetSet *set, const SourceRange *sources, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (uuid_equal(sources[i].incarnation, set->incarnation) &&
            overlaps(set, sources[i].partition, sources[i].first_offset,
                     sources[i].next_offset - 1)) {
            return true;
        }
    }
    return false;
}

bool offset_set_has(const OffsetSet *set, int64_t partition, int64_t offset) {
    if (!overlaps(set, partition, offset, offset)) {
        return false;
    }
    int64_t bit = offset - set->partitions[partition].first_offset;
    return set->partitions[partition].bits[bit / 8] >> bit % 8 & 1;
}

void offset_set_remove(OffsetSet *set, int64_t partition, int64_t offset) {
    if (overlaps(set, partition, offset, offset)) {
        int64_t bit = offset - set->partitions[partition].first_offset;
        set->partitions[partition].bits[bit / 8] &= (uint8_t) ~(1U << bit % 8);
    }
}
