/* Turns a table's long column into a double column. Iceberg has no such promotion, so the column
 * takes a new field id, and the parts that have values of it are rewritten, in one commit. */
#pragma once

#include "table/catalog/catalog.h"
#include "table/store/store.h"

#define WIDEN_MAX_BYTES GIB
#define WIDEN_WOULD_CHANGE "it holds an integer that a double would round"

/* These failures change nothing: STATUS_INVALID if a value would change, STATUS_LIMIT past
 * WIDEN_MAX_BYTES of parts, STATUS_CONFLICT if the table changed meanwhile.
 * Fault points: widen.written, widen.committed. */
MUST_CHECK Status table_widen_column(Catalog *catalog, Store *store, const Table *table,
                                     int32_t field_id, int32_t *new_field_id, Error *error);
