/* What a part's rows say of it, read from data.parquet alone: to check the index and the catalog
 * against, or to write the index again. */
#pragma once

#include "config/table_definition.h"
#include "format/columns/schema.h"
#include "table/catalog/entries.h"
#include "table/store/store.h"

/* Both give STATUS_CORRUPT if the rows' times, order or offsets are not as `part` says. `schema` is
 * the table's. */

/* STATUS_CORRUPT also unless index.parquet holds exactly the rows' keys. */
MUST_CHECK Status part_check_rows(Store *store, const Table *table, const Schema *schema,
                                  const Part *part, Error *error);
/* Appends an index.parquet that holds the rows' keys. */
MUST_CHECK Status part_encode_index(Store *store, const Table *table, const Schema *schema,
                                    const Part *part, Buffer *file, Error *error);
