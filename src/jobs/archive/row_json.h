/* A row as the JSON record that it came from, but for the coercions in docs/tables-and-sql.md. */
#pragma once

#include "config/table_definition.h"
#include "format/columns/batch.h"

typedef struct RowJson RowJson;

/* For batches with this schema. `definition` must outlive the result. */
MUST_CHECK Status row_json_new(const TableDefinition *definition, const Schema *schema,
                               RowJson **writer, Error *error);
/* Accepts NULL. */
void row_json_free(RowJson *writer);
MUST_CHECK Status row_json_append(RowJson *writer, const Batch *batch, size_t row, Buffer *out,
                                  Error *error);
