/* Puts one column at a time of a row group in the order in which it is written. */
#pragma once

#include "format/columns/batch.h"

typedef struct Arranger Arranger;

/* For these rows of `batch`, at least one; NULL `rows` are those from `first` on, in order. Takes
 * at most 16 bytes a row. */
NEVER_NULL Arranger *arranger_new(const Batch *batch, const uint32_t *rows, size_t first,
                                  size_t row_count);
void arranger_free(Arranger *arranger);

typedef struct {
    ColumnType type;
    const StringPool *strings;
    size_t row_count;
    const uint64_t *values; /* of the rows that have one. A string is its code */
    size_t value_count;
    uint16_t max_level;     /* the definition level of a row that has a value */
    const uint16_t *levels; /* one for each row, or NULL if every row's is `only_level` */
    uint16_t only_level;
} ArrangedColumn;

/* The result lasts until the next call. */
ArrangedColumn arranger_column(Arranger *arranger, int32_t field);
