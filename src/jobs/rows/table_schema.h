/* The columns that a table has by its definition, before any record is seen. */
#pragma once

#include "config/table_definition.h"
#include "format/columns/schema.h"

/* Adds what `schema` lacks of the columns of every table, the attributes and the declared
 * columns, without ids. STATUS_USAGE if it has one of them in another form. */
MUST_CHECK Status table_schema_complete(Schema *schema, const TableDefinition *definition,
                                        Error *error);

static inline bool table_keeps_values(const TableDefinition *definition) {
    return definition->keep_raw || definition->format == RECORD_FORMAT_RAW;
}
