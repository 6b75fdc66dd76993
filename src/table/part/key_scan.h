/* Streams a part's index.parquet, which has a row for each key in the order of the data. Its
 * columns are the attributes, in the index's order and under their names, and then the longs
 * `_first_row` and `_row_count`. The timewindow's column holds the window's start. Damage is
 * STATUS_CORRUPT, naming the file. */
#pragma once

#include "format/columns/batch.h"
#include "table/catalog/entries.h"
#include "table/store/store.h"

#define INDEX_COLUMN_FIRST_ROW "_first_row"
#define INDEX_COLUMN_ROW_COUNT "_row_count"

typedef struct KeyScan KeyScan;

typedef struct {
    /* Of the windows that are wanted, both included. Keys of neighbouring ones may come too. */
    int64_t min_start_us;
    int64_t max_start_us;
} KeyWindows;

#define EVERY_KEY_WINDOW ((KeyWindows){INT64_MIN, INT64_MAX})

/* Checks the whole file, but will decode only the pages that hold those windows. `keys` is made a
 * new batch. It and `*scan` are to be freed even after a failure; `store` and `part` must outlive
 * the scan. */
MUST_CHECK Status key_scan_begin(Store *store, const Part *part, KeyWindows windows, Batch *keys,
                                 KeyScan **scan, Error *error);
/* Replaces the batch's rows with the next ones, at least one. STATUS_END after the last. */
MUST_CHECK Status key_scan_next(KeyScan *scan, Error *error);
/* Accepts NULL. */
void key_scan_free(KeyScan *scan);
