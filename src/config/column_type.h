/* The types that a table's columns can have. */
#pragma once

#include <stdbool.h>

typedef enum {
    COLUMN_BOOL,
    COLUMN_INT, /* 32 bits in Parquet; only `_partition` has it */
    COLUMN_LONG,
    COLUMN_DOUBLE,
    COLUMN_TIMESTAMP, /* microseconds, UTC */
    COLUMN_STRING,
    COLUMN_JSON, /* JSON text; a plain string in Parquet */
    COLUMN_BINARY,
    COLUMN_STRUCT,
} ColumnType;

/* The names are stored in the catalog and in manifests. */
const char *column_type_name(ColumnType type);
bool column_type_from_name(const char *name, ColumnType *type);

static inline bool column_type_is_bytes(ColumnType type) {
    return type == COLUMN_STRING || type == COLUMN_JSON || type == COLUMN_BINARY;
}
