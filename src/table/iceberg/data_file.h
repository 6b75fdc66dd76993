/* The `data_file` record of a manifest's entry: a part's data.parquet, with its columns' bounds. */
#pragma once

#include "format/columns/schema.h"
#include "table/catalog/entries.h"
#include "table/iceberg/avro.h"
#include "table/iceberg/avro_schemas.h"
#include "table/store/store.h"

// clang-format off
#define DATA_FILE_SCHEMA AVRO_RECORD("r2", \
    AVRO_FIELD(134, "content", AVRO_INT) "," \
    AVRO_FIELD(100, "file_path", AVRO_STRING) "," \
    AVRO_FIELD(101, "file_format", AVRO_STRING) "," \
    AVRO_FIELD(102, "partition", AVRO_RECORD("r102", AVRO_OPTIONAL(1000, "event_day", AVRO_DATE))) "," \
    AVRO_FIELD(103, "record_count", AVRO_LONG) "," \
    AVRO_FIELD(104, "file_size_in_bytes", AVRO_LONG) "," \
    AVRO_OPTIONAL(109, "value_counts", AVRO_MAP(119, 120, AVRO_LONG)) "," \
    AVRO_OPTIONAL(110, "null_value_counts", AVRO_MAP(121, 122, AVRO_LONG)) "," \
    AVRO_OPTIONAL(125, "lower_bounds", AVRO_MAP(126, 127, AVRO_BYTES)) "," \
    AVRO_OPTIONAL(128, "upper_bounds", AVRO_MAP(129, 130, AVRO_BYTES)) "," \
    AVRO_OPTIONAL(108, "column_sizes", AVRO_MAP(117, 118, AVRO_LONG)) "," \
    AVRO_OPTIONAL(137, "nan_value_counts", AVRO_MAP(138, 139, AVRO_LONG)) "," \
    AVRO_OPTIONAL(131, "key_metadata", AVRO_BYTES) "," \
    AVRO_OPTIONAL(132, "split_offsets", AVRO_ARRAY(133, AVRO_LONG)) "," \
    AVRO_OPTIONAL(135, "equality_ids", AVRO_ARRAY(136, AVRO_INT)) "," \
    AVRO_OPTIONAL(140, "sort_order_id", AVRO_INT))
// clang-format on

typedef struct {
    Slice location;
    int64_t row_count;
    int64_t size_bytes;
    Slice encoded; /* the whole record */
} DataFile;

const char *data_file_location(Store *store, const Part *part, Arena *arena);
/* Reads the part's footer. A part that is missing or damaged is described without bounds, so that
 * it does not hold up the rest of the table. */
MUST_CHECK Status data_file_append(Buffer *out, Store *store, const Schema *schema,
                                   const Part *part, Error *error);
/* The result borrows from the cursor's bytes. */
DataFile data_file_take(ByteCursor *in);
