/* Picks one column's levels and values out of a batch, in the order in which they are written. */
#pragma once

#include "format/columns/batch.h"

typedef enum { PRESENCE_SOME, PRESENCE_ALL, PRESENCE_NONE } Presence;

/* The rows of one row group. */
typedef struct {
    const Batch *batch;
    const uint32_t *rows;
    size_t row_count;
    Presence *presence; /* for each of the batch's fields; PRESENCE_SOME may stand for any */
} GatherSource;

GatherSource gather_source_new(const Batch *batch, const uint32_t *rows, size_t row_count);
void gather_source_free(GatherSource *source);

/* Copies the values that `count` rows from `first` on have, and returns how many. A string is its
 * code. `values` has room for `count`. */
size_t gather_values(const GatherSource *source, int32_t field, size_t first, size_t count,
                     uint64_t *values);
/* Fills in the definition levels, or only the first and returns false if all are known to be equal.
 */
bool gather_levels(const GatherSource *source, int32_t field, size_t first, size_t count,
                   uint16_t *levels);
