/* The order in which the rows of sorted parts interleave: a k-way merge of their attribute columns
 * alone. Rows that tie come in the order of their parts. No file stays open between reads. */
#pragma once

#include "format/columns/schema.h"
#include "table/part/merge_inputs.h"

/* The least memory for each part at which merging stays quick. */
#define MERGE_ORDER_BYTES_PER_PART (16 * KIB)

typedef struct MergeOrder MergeOrder;

/* `inputs` and `index` must outlive the result. */
NEVER_NULL MergeOrder *merge_order_new(const MergeInputs *inputs, const TableIndex *index,
                                       const Schema *schema, size_t memory_bytes);
void merge_order_free(MergeOrder *order);
/* For each of the next `row_count` rows, which there must be, the position of its part. */
MUST_CHECK Status merge_order_next(MergeOrder *order, uint32_t *parts, size_t row_count,
                                   Error *error);
