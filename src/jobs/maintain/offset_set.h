/* The offsets that may be those of some parts' rows: a bit for each offset in their ranges. */
#pragma once

#include "table/catalog/entries.h"

typedef struct {
    int64_t first_offset;
    int64_t next_offset; /* 0 if the parts have nothing of the partition */
    uint8_t *bits;
} OffsetBits;

typedef struct {
    Uuid incarnation;
    OffsetBits *partitions;
    int32_t partition_count;
} OffsetSet;

/* Knows the ranges of `parts`, which are of one incarnation, and has no bits yet. */
OffsetSet offset_set_new(PartList parts);
void offset_set_free(OffsetSet *set);
/* Puts in every offset of the ranges. */
void offset_set_fill(OffsetSet *set);
/* Whether a file with these sources may hold any offset of the ranges. */
bool offset_set_meets(const OffsetSet *set, const SourceRange *sources, size_t count);

bool offset_set_has(const OffsetSet *set, int64_t partition, int64_t offset);
/* Accepts any offset. */
void offset_set_remove(OffsetSet *set, int64_t partition, int64_t offset);
