/* Which JSON values fit which columns. */
#pragma once

#include "format/columns/batch.h"
#include "format/decode/json_scan.h"

typedef enum {
    CELL_STORED,
    CELL_STORED_INEXACTLY, /* a time lost digits below the microsecond */
    CELL_WANTS_DOUBLE,     /* not stored: a long column, and a number that only a double holds */
    CELL_DOES_NOT_FIT,
} CellOutcome;

/* The type of column that a value starts. False for a number that neither kind holds. The value
 * is neither null nor an object. */
bool cell_infer_type(const JsonValue *value, ColumnType *type);
/* Stores a value that is not null. */
CellOutcome cell_store(Column *column, ColumnType type, size_t row, const JsonValue *value,
                       Buffer *scratch);
/* The same for a string that stands for bytes, in base64 without escapes. */
CellOutcome cell_store_bytes(Column *column, ColumnType type, size_t row, const JsonValue *value,
                             Buffer *scratch);
