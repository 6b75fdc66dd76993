#include "jobs/sql/values.h"

#include "base/text.h"

/* Has SQLite take its own copy. */
static const sqlite3_destructor_type copied =
    SQLITE_TRANSIENT; /* NOLINT(performance-no-int-to-ptr) */

const char *sql_type_name(ColumnType type) {
    if (type == COLUMN_TIMESTAMP || column_type_is_bytes(type)) {
        return "TEXT";
    }
    return type == COLUMN_DOUBLE ? "REAL" : "INTEGER";
}

/* To SQLite a null pointer is a null value, even with a size of 0. */
static const char *bytes_of(Slice slice) {
    return slice.size == 0 ? "" : (const char *)slice.data;
}

void sql_result_text(sqlite3_context *context, Slice text) {
    sqlite3_result_text64(context, bytes_of(text), text.size, copied, SQLITE_UTF8);
}

void sql_result_blob(sqlite3_context *context, Slice bytes) {
    sqlite3_result_blob64(context, bytes_of(bytes), bytes.size, copied);
}

typedef struct {
    int storage; /* SQLITE_NULL and its like */
    int64_t integer;
    double real;
    Slice bytes;
} SqlValue;

static inline SqlValue value_of_cell(const Batch *batch, size_t field, size_t row,
                                     InstantText *scratch) {
    const Column *column = &batch->columns[field];
    if (column->present[row] == 0) {
        return (SqlValue){.storage = SQLITE_NULL};
    }
    switch (batch->schema.fields[field].type) {
    case COLUMN_BOOL:
        return (SqlValue){.storage = SQLITE_INTEGER, .integer = column->bools[row]};
    case COLUMN_INT:
    case COLUMN_LONG:
        return (SqlValue){.storage = SQLITE_INTEGER, .integer = column->integers[row]};
    case COLUMN_DOUBLE:
        return (SqlValue){.storage = SQLITE_FLOAT, .real = column->doubles[row]};
    case COLUMN_TIMESTAMP:
        *scratch = instant_text(column->integers[row]);
        return (SqlValue){.storage = SQLITE_TEXT, .bytes = slice_of_string(scratch->text)};
    case COLUMN_STRING:
    case COLUMN_JSON:
        return (SqlValue){.storage = SQLITE_TEXT, .bytes = column_bytes(column, row)};
    case COLUMN_BINARY:
        return (SqlValue){.storage =
                              utf8_is_valid(column_bytes(column, row)) ? SQLITE_TEXT : SQLITE_BLOB,
                          .bytes = column_bytes(column, row)};
    case COLUMN_STRUCT:
        break;
    }
    /* A struct has no value of its own, but can be told from null. */
    return (SqlValue){.storage = SQLITE_INTEGER, .integer = 1};
}

void sql_result_cell(sqlite3_context *context, const Batch *batch, size_t field, size_t row) {
    InstantText scratch;
    SqlValue value = value_of_cell(batch, field, row, &scratch);
    if (value.storage == SQLITE_INTEGER) {
        sqlite3_result_int64(context, value.integer);
    } else if (value.storage == SQLITE_FLOAT) {
        sqlite3_result_double(context, value.real);
    } else if (value.storage == SQLITE_TEXT) {
        sql_result_text(context, value.bytes);
    } else if (value.storage == SQLITE_BLOB) {
        sql_result_blob(context, value.bytes);
    } else {
        sqlite3_result_null(context);
    }
}

void sql_bind_cell(sqlite3_stmt *statement, int slot, const Batch *batch, size_t field,
                   size_t row) {
    InstantText scratch;
    SqlValue value = value_of_cell(batch, field, row, &scratch);
    if (value.storage == SQLITE_INTEGER) {
        sqlite3_bind_int64(statement, slot, value.integer);
    } else if (value.storage == SQLITE_FLOAT) {
        sqlite3_bind_double(statement, slot, value.real);
    } else if (value.storage == SQLITE_TEXT) {
        sqlite3_bind_text64(statement, slot, bytes_of(value.bytes), value.bytes.size, copied,
                            SQLITE_UTF8);
    } else if (value.storage == SQLITE_BLOB) {
        sqlite3_bind_blob64(statement, slot, value.bytes.data, value.bytes.size, copied);
    } else {
        sqlite3_bind_null(statement, slot);
    }
}

Slice sql_value_bytes(sqlite3_value *value) {
    const void *data = sqlite3_value_blob(value);
    return data == NULL ? slice_of_string("") : slice_of(data, (size_t)sqlite3_value_bytes(value));
}

Status sql_parse_time(Slice text, int64_t *instant_us, Error *error) {
    InstantOutcome outcome = instant_parse(NULL, text, instant_us);
    if (instant_is_valid(outcome)) {
        return STATUS_OK;
    }
    const char *problem = outcome == INSTANT_AMBIGUOUS ? "could have its day or its month first"
                          : outcome == INSTANT_OUT_OF_RANGE ? "is not a time in the years 1 to 9999"
                                                            : "is not a time";
    error_set(error, STATUS_INVALID, "'%s' %s", text_excerpt(text).text, problem);
    return error_hint(error,
                      "write a time like '2025-01-15T10:00:00Z', or datetime('now', '-1 day')");
}

bool sql_is_exact_time(Slice text, int64_t *instant_us) {
    return instant_parse(NULL, text, instant_us) == INSTANT_EXACT &&
           slice_is(text, instant_text(*instant_us).text);
}
