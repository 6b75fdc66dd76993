/* The steps from a row builder to parts that a flush and a replay have in common. */
#pragma once

#include "jobs/rows/row_builder.h"
#include "table/catalog/catalog.h"
#include "table/store/store.h"

/* After ROW_NEEDS_WIDENING: widens the column, in the table too, or warns that it keeps its type.
 */
MUST_CHECK Status new_rows_widen(RowBuilder *rows, Catalog *catalog, Store *store,
                                 const Table *table, Error *error);

/* A part for each day of the rows, in order, with only its id, path and day. */
Part *new_rows_name_parts(const RowBuilder *rows, const Table *table, Arena *arena, size_t *count);
/* The values that have gone to `_rest` since the last call. */
RescueCountList new_rows_take_rescues(RowBuilder *rows, Arena *arena);
/* Reserves the paths of the commit's parts and reject files, and ids for the new fields. */
MUST_CHECK Status new_rows_reserve(Catalog *catalog, const FlushCommit *commit, Schema *schema,
                                   Error *error);
/* Writes the batch as the parts that were named for it, and completes them. Fault point:
 * flush.part (after each). */
MUST_CHECK Status new_rows_write(Store *store, const Table *table, const Batch *batch,
                                 Uuid incarnation, Part *parts, size_t count, Arena *arena,
                                 Error *error);
/* After a failure: deletes the commit's files if its table has been dropped. No vacuum looks there
 * any more, and they would keep the name from being used again. */
void new_rows_remove_if_dropped(Catalog *catalog, Store *store, const FlushCommit *commit);
