/* Writes a part's three files. */
#pragma once

#include "table/catalog/entries.h"
#include "table/part/sorted_rows.h"
#include "table/store/store.h"

/* <project>/<table>/data/<YYYY-MM-DD>/<uuid> */
const char *part_path(const Table *table, int64_t day, Uuid id, Arena *arena);

/* Writes `rows`, which are all of one day and come from one incarnation of the topic, and then
 * the index and the manifest. `part` arrives with its id, path and day, and leaves complete. */
MUST_CHECK Status part_write(Store *store, const Table *table, const Batch *batch, SortedRows rows,
                             Uuid incarnation, Arena *arena, Part *part, Error *error);
