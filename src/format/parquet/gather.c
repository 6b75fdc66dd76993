#include "format/parquet/gather.h"

#include <stdlib.h>

/* Looking through the flags of a stretch of the batch is quicker than picking rows out of it,
 * unless the stretch is this many times longer. */
enum { MAX_STRETCH_PER_ROW = 32 };

static Presence presence_of(const uint8_t *present, size_t count) {
    if (memchr(present, !present[0], count) != NULL) {
        return PRESENCE_SOME;
    }
    return present[0] ? PRESENCE_ALL : PRESENCE_NONE;
}

GatherSource gather_source_new(const Batch *batch, const uint32_t *rows, size_t row_count) {
    GatherSource source = {batch, rows, row_count,
                           memory_zeroed(batch->schema.count, sizeof(Presence))};
    uint32_t low = UINT32_MAX;
    uint32_t high = 0;
    for (size_t i = 0; i < row_count; i++) {
        low = MIN_OF(low, rows[i]);
        high = MAX_OF(high, rows[i]);
    }
    size_t stretch = (size_t)(high - low) + 1;
    if (stretch <= row_count * MAX_STRETCH_PER_ROW) {
        for (size_t i = 0; i < batch->schema.count; i++) {
            source.presence[i] = presence_of(batch->columns[i].present + low, stretch);
        }
    }
    return source;
}

void gather_source_free(GatherSource *source) {
    free(source->presence);
}

/* Inlined with constant `present` and `value_bytes`, this is a tight loop for each case. */
static inline __attribute__((always_inline)) size_t gather(const uint8_t *from, size_t value_bytes,
                                                           const uint8_t *present,
                                                           const uint32_t *rows, size_t count,
                                                           uint64_t *values) {
    size_t found = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint64_t value = 0;
        memcpy(&value, from + rows[i] * value_bytes, value_bytes);
        values[found] = value;
        found += present == NULL ? 1 : present[rows[i]];
    }
    return found;
}

static inline __attribute__((always_inline)) size_t
gather_type(const Column *column, ColumnType type, const uint8_t *present, const uint32_t *rows,
            size_t count, uint64_t *values) {
    if (type == COLUMN_BOOL) {
        return gather(column->values, sizeof *column->bools, present, rows, count, values);
    }
    if (column_type_is_bytes(type)) {
        return gather(column->values, sizeof *column->codes, present, rows, count, values);
    }
    return gather(column->values, sizeof *column->integers, present, rows, count, values);
}

size_t gather_values(const GatherSource *source, int32_t field, size_t first, size_t count,
                     uint64_t *values) {
    const Column *column = &source->batch->columns[field];
    ColumnType type = source->batch->schema.fields[field].type;
    switch (source->presence[field]) {
    case PRESENCE_NONE:
        return 0;
    case PRESENCE_ALL:
        return gather_type(column, type, NULL, source->rows + first, count, values);
    default:
        return gather_type(column, type, column->present, source->rows + first, count, values);
    }
}

/* A row's level is the number of fields that it has, of this one and the structs around it. */
bool gather_levels(const GatherSource *source, int32_t field, size_t first, size_t count,
                   uint16_t *levels) {
    const Field *fields = source->batch->schema.fields;
    uint16_t base = 0;
    bool varies = false;
    for (int32_t at = field; at != FIELD_NONE; at = fields[at].parent) {
        if (source->presence[at] == PRESENCE_ALL) {
            base++;
        }
        varies |= source->presence[at] == PRESENCE_SOME;
    }
    for (size_t i = 0; i < (varies ? count : 1); i++) {
        levels[i] = base;
    }
    const uint32_t *rows = source->rows + first;
    for (int32_t at = field; at != FIELD_NONE; at = fields[at].parent) {
        if (source->presence[at] == PRESENCE_SOME) {
            const uint8_t *present = source->batch->columns[at].present;
            for (size_t i = 0; i < count; i++) {
                levels[i] += present[rows[i]];
            }
        }
    }
    return varies;
}
