/* Turns a record into a row of a table, or gives the reason to reject it. */
#pragma once

#include "config/table_definition.h"
#include "format/columns/batch.h"
#include "format/decode/rescue_tally.h"
#include "jobs/rows/schema_registry.h"
#include "stream/client/stream.h"

typedef struct RowBuilder RowBuilder;

/* `schema` is the table's present one. `definition` must outlive the builder. */
MUST_CHECK Status row_builder_new(const TableDefinition *definition, const Schema *schema,
                                  RowBuilder **builder, Error *error);
/* Accepts NULL. */
void row_builder_free(RowBuilder *builder);

typedef enum {
    ROW_ADDED,
    ROW_TOMBSTONE,
    ROW_REJECTED, /* with the reason in the error */
    /* After these nothing has changed. See to the need, then add the record again. */
    ROW_NEEDS_ROOM,
    ROW_NEEDS_WIDENING,
    ROW_NEEDS_SCHEMA,
} RowOutcome;

RowOutcome row_builder_add(RowBuilder *builder, int32_t partition, const Record *record,
                           Error *error);

/* The quick way: adds the chunk's records from `first` on while each simply becomes a row, and
 * returns how many. It may stop at any record, which is then one for row_builder_add. */
size_t row_builder_add_run(RowBuilder *builder, const StreamChunk *chunk, size_t first);

/* The rows so far. The caller may give ids to new fields. */
Batch *row_builder_batch(RowBuilder *builder);
/* The days that they fall on, in no particular order. */
const int64_t *row_builder_days(const RowBuilder *builder, size_t *count);
/* Hands the rows over, and goes on with none and no allowance. */
Batch row_builder_take(RowBuilder *builder);
RescueTally *row_builder_rescues(RowBuilder *builder);
/* The `index`th column that a reject rule names and the table lacks, or NULL. */
const char *row_builder_missing_rule_column(const RowBuilder *builder, size_t index);

/* The memory that the rows may take, what their flush will need included. At first none. */
void row_builder_set_allowance(RowBuilder *builder, size_t allowance_bytes);
size_t row_builder_used_bytes(const RowBuilder *builder);
/* After ROW_NEEDS_ROOM: the allowance to ask for. */
size_t row_builder_wanted_bytes(const RowBuilder *builder);

/* After ROW_NEEDS_WIDENING: the long column that met a fraction. Either widen it, with its new id
 * or 0 if it had none, or have it keep its type. */
int32_t row_builder_field_to_widen(const RowBuilder *builder);
void row_builder_widen(RowBuilder *builder, int32_t field, int32_t new_id);
void row_builder_keep_type(RowBuilder *builder, int32_t field);

/* After ROW_NEEDS_SCHEMA. STATUS_END if the registry has not answered yet, and any other failure if
 * it keeps failing. Either way the record may be added again, and must not be passed over. */
MUST_CHECK Status row_builder_fetch_schema(RowBuilder *builder, SchemaRegistry *registry,
                                           Error *error);
