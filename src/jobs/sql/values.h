/* Varve's values in SQL. A time is text in the one spelling of instant_text, whose byte order is
 * the order of time. A bool is 0 or 1. Binary is text where it is UTF-8, and otherwise a blob. */
#pragma once

#include <sqlite3.h>

#include "base/instant_parse.h"
#include "format/columns/batch.h"

/* The type's name in SQL, which sets how SQLite converts what it is compared with. */
const char *sql_type_name(ColumnType type);

void sql_result_text(sqlite3_context *context, Slice text);
void sql_result_blob(sqlite3_context *context, Slice bytes);
void sql_result_cell(sqlite3_context *context, const Batch *batch, size_t field, size_t row);
void sql_bind_cell(sqlite3_stmt *statement, int slot, const Batch *batch, size_t field, size_t row);

/* The bytes of a blob, or the text of anything else but null. */
Slice sql_value_bytes(sqlite3_value *value);
/* A time in any spelling. STATUS_INVALID, quoting the text, for what is none. */
MUST_CHECK Status sql_parse_time(Slice text, int64_t *instant_us, Error *error);
/* Whether `text` is a time in the one spelling. */
bool sql_is_exact_time(Slice text, int64_t *instant_us);
