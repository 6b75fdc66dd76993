/* One member's values in a run of records. */
#pragma once

#include "format/columns/batch.h"

enum {
    RUN_MAX_RECORDS = 64,
    RUN_SLACK_BYTES = 128, /* readable after each record, so that no loop tests for its end */
    RUN_MAX_NUMBER_BYTES = 15,
};

/* A bit for each record of a run. */
typedef uint64_t RunMask;

typedef struct {
    RunMask records; /* those with a value that is not null */
    RunMask stored;  /* those of them whose value is in its column already */
    Slice *texts;    /* for each record: a string's characters, or any other value as written */
} RunValues;

static inline RunMask run_mask_below(size_t count) {
    return count == RUN_MAX_RECORDS ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* How many of the first `count` records are in the mask, up to the first that is not. */
static inline size_t run_mask_span(RunMask mask, size_t count) {
    return mask == UINT64_MAX ? count : MIN_OF(count, (size_t)__builtin_ctzll(~mask));
}

/* Takes the first record out of a mask that has one. */
static inline size_t run_mask_take(RunMask *mask) {
    size_t record = (size_t)__builtin_ctzll(*mask);
    *mask &= *mask - 1;
    return record;
}

/* These store the values of `records` from `first_row` on, and leave `present` to the caller. */

/* Returns the first record that has no number, or one that the column cannot take as it is; or
 * RUN_MAX_RECORDS. Each text has at most RUN_MAX_NUMBER_BYTES of '-', '.', '/' and digits. */
size_t run_store_numbers(const Slice *texts, RunMask records, ColumnType type, Column *column,
                         size_t first_row);
void run_store_strings(const Slice *texts, RunMask records, Column *column, size_t first_row);
void run_set_present(RunMask records, Column *column, size_t first_row);
