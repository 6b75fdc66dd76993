/* What is known about a column's values without reading them. */
#pragma once

#include "base/slice.h"

/* The rows from `first` up to but not including `end`, counted from 0 in the file. */
typedef struct {
    int64_t first;
    int64_t end;
} RowRange;

typedef union {
    int64_t integer; /* bool (0 or 1), int, long and timestamp */
    double real;
    Slice bytes; /* string, json and binary */
} ValueBound;

/* If `has_bounds`, every value in `rows` that is not null lies in [min, max]. The bounds need not
 * be values: long strings are shortened. Rows that are all null have no bounds, and neither have
 * rows that hold a NaN or a string that no short one is above. */
typedef struct {
    RowRange rows;
    int64_t null_count;
    bool has_bounds;
    ValueBound min;
    ValueBound max;
} ValueStatistics;

typedef struct {
    const ValueStatistics *items; /* in row order; together they cover every row once */
    size_t count;
} PageStatistics;

static inline bool statistics_all_null(const ValueStatistics *statistics) {
    return statistics->null_count == statistics->rows.end - statistics->rows.first;
}
