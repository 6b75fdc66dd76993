/* A merge goes through its inputs twice, and a stretch of each at a time. From a distant store,
 * which is read in large blocks, that would fetch every byte several times. So there each
 * data.parquet is first fetched once, into one nameless file in TMPDIR. */
#pragma once

#include "table/part/part_reader.h"

typedef struct {
    Store *store;
    PartList parts;
    File copies;
    uint64_t *positions; /* of each part's copy; NULL while the store is read */
} MergeInputs;

/* Asked for each block. Anything but STATUS_OK ends the fetching. `check` may be NULL. */
typedef struct {
    Status (*check)(void *context, Error *error);
    void *context;
} FetchWatcher;

/* Copies the parts where that pays. A TMPDIR without room to spare is a warning, not a failure. */
MUST_CHECK Status merge_inputs_fetch(MergeInputs *inputs, FetchWatcher watcher, Error *error);
NEVER_NULL PartReader *merge_inputs_open(const MergeInputs *inputs, size_t position);
void merge_inputs_free(MergeInputs *inputs);
