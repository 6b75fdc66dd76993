/* What a part's rows say of it, read from data.parquet alone: to check the index and the catalog
 * against, or to write the index again. */
#pragma once

#include "format/columns/batch.h"
#include "table/part/part_reader.h"

/* Makes `keys` a new batch like part_read_index's, which the caller frees. STATUS_CORRUPT if the
 * rows' times, order or offsets are not as `part` says. `schema` is the table's. */
MUST_CHECK Status part_survey(Store *store, const Table *table, const Schema *schema,
                              const Part *part, Batch *keys, Error *error);
/* STATUS_CORRUPT unless index.parquet holds exactly `keys`. */
MUST_CHECK Status part_check_index(Store *store, const Part *part, const Batch *keys, Error *error);
/* Appends an index.parquet that holds `keys`. */
MUST_CHECK Status part_encode_index(const Batch *keys, Buffer *file, Error *error);
