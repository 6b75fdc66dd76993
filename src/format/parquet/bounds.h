/* Works out, shortens and reads back the bounds in statistics. */
#pragma once

#include "base/arena.h"
#include "config/column_type.h"
#include "format/columns/string_pool.h"
#include "format/parquet/statistics.h"

enum { BOUND_MAX_BYTES = 32 };

/* Statistics as they are stored: bounds in the plain encoding, strings without their length. */
typedef struct {
    int64_t null_count;
    bool has_bounds;
    bool may_be_shortened;
    Slice min;
    Slice max;
} StoredStatistics;

/* Both set the bounds from at least one value. Those of strings point into the pool. */
void bounds_of_numbers(ValueStatistics *statistics, ColumnType type, const uint64_t *values,
                       size_t count);
void bounds_of_strings(ValueStatistics *statistics, const StringPool *strings,
                       const uint64_t *codes, size_t count);
/* Extends `total` over the rows of `next`, which follow its own. */
void bounds_merge(ValueStatistics *total, const ValueStatistics *next, ColumnType type);

StoredStatistics bounds_store(const ValueStatistics *statistics, ColumnType type, Arena *arena);
/* False if `stored` cannot be about `rows` of such a column. Strings are borrowed from it. */
bool bounds_load(const StoredStatistics *stored, ColumnType type, RowRange rows,
                 ValueStatistics *statistics);

/* The size of a number or bool in the plain encoding. */
static inline unsigned plain_bits(ColumnType type) {
    if (type == COLUMN_BOOL) {
        return 1;
    }
    return type == COLUMN_INT ? 32 : 64;
}
