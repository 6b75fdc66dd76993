/* Retypes or drops a column, in one commit. Iceberg cannot change a field's type, so a retyped
 * column takes a new field id, and the parts that have values of it are rewritten. Parts that
 * are committed meanwhile are caught up with.
 *
 * Fault points, with the table's name as subject: alter.reserved, alter.part, alter.written,
 * alter.committed. */
#pragma once

#include "jobs/archive/column_values.h"
#include "jobs/rows/widening_check.h"
#include "table/catalog/leases.h"
#include "table/store/store.h"

typedef struct {
    const Table *table;
    int32_t field_id;
    bool is_drop;
    ColumnType new_type;
    bool is_automatic; /* a widening, which must stay small and send nothing to `_rest` */
    const TableDefinition *definition; /* stored in the same commit; may be NULL */
    const Lease *lease;                /* may be NULL */
    size_t memory_bytes;               /* 0 for the rewriter's default */
    /* Called often; anything but STATUS_OK ends the change. May be NULL. */
    Status (*proceed)(void *context, Error *error);
    void *context;
} ColumnChange;

typedef struct {
    ValueCounts values;
    size_t part_count; /* rewritten */
    uint64_t part_bytes;
    int32_t new_field_id;
} ColumnOutcome;

/* What the change would do now. */
MUST_CHECK Status column_change_survey(Catalog *catalog, Store *store, const ColumnChange *change,
                                       ColumnOutcome *outcome, Error *error);
/* STATUS_CONFLICT, changing nothing, if another worker has changed a column meanwhile. */
MUST_CHECK Status column_change_apply(Catalog *catalog, Store *store, const ColumnChange *change,
                                      ColumnOutcome *outcome, Error *error);

/* The automatic change of a long column into a double column. Two more failures change nothing:
 * STATUS_INVALID if a value would change, and STATUS_LIMIT past WIDEN_MAX_BYTES of parts. */
MUST_CHECK Status table_widen_column(Catalog *catalog, Store *store, const Table *table,
                                     int32_t field_id, int32_t *new_field_id, Error *error);
