/* The order of a part's rows: by key (window, then each other attribute, nulls first), then by
 * event time. Rows that tie stay in the batch's order. */
#pragma once

#include "config/table_definition.h"
#include "format/columns/batch.h"

/* Some or all of a batch's rows in that order. Key `k` has the rows
 * `rows[key_starts[k]]` up to but not including `rows[key_starts[k + 1]]`. */
typedef struct {
    const uint32_t *rows;
    const uint32_t *key_starts; /* `key_count + 1` of them; the first need not be 0 */
    size_t key_count;
} SortedRows;

/* What sorting takes for each row at worst, for the memory budget. */
enum { SORT_BYTES_PER_ROW = 32 };

/* The batch has a top-level column for each attribute, and no row lacks a time. */
SortedRows sorted_rows_new(const Batch *batch, const TableIndex *index);
void sorted_rows_free(SortedRows *sorted);
