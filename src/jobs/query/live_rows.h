/* The rows that a table's next flush would add. They are built once, from where a snapshot's
 * ledger ends to where the topic ended when the query began, and nothing is written to the table.
 *
 * Fault points: live.positions (before the snapshot), live.snapshot (before the reading). */
#pragma once

#include "jobs/query/query.h"
#include "jobs/query/row_spool.h"

/* A long column that met a fraction. The parts have it as a long, and so do the earlier pieces. */
typedef struct {
    int32_t field;
    size_t long_piece_count;
} LiveWidening;

/* Zeroed, there are none. */
typedef struct {
    RowSpool spool;
    LiveWidening *widenings;
    size_t widening_count;
    size_t widening_capacity;
} LiveRows;

/* Takes a snapshot, and the rows that follow it. `schema` becomes the snapshot's, widened, and then
 * the fields that only these rows have. After a failure there is nothing to free. */
MUST_CHECK Status live_rows_load(const QueryContext *context, const Table *table,
                                 TableSnapshot *snapshot, Schema *schema, LiveRows *live,
                                 Error *error);
void live_rows_free(LiveRows *live);
