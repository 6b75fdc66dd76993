/* Batches of random shape and content, and their comparison. */
#pragma once

#include "format/columns/batch.h"
#include "support/testing.h"

/* Adds `count` fields of every type, some within structs, with the ids after the batch's last
 * position, and fills the batch's rows of them. Each column has its own share of nulls and its own
 * kind of values. Every struct gets a leaf. */
void random_batch_add_fields(Random *random, Batch *batch, size_t count);
/* No fields yet, and `row_count` rows. */
Batch random_batch_new(size_t row_count);

/* Fails the test unless the two rows have the same bits in the field at this position. */
void assert_same_value(const Batch *expected, size_t expected_row, const Batch *actual,
                       size_t actual_row, size_t field);
