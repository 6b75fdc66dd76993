/* The functions that Varve adds to SQL: instant, timewindow, heretile and in_box. */
#pragma once

#include <sqlite3.h>

#include "base/slice.h"
#include "base/status.h"
#include "table/part/tile.h"

/* SQLite tells a table only of functions with two arguments, so in_box(tile, s, w, n, e) is run as
 * SQL_TOUCHES_BOX(tile, SQL_BOX(s, w, n, e)). */
#define SQL_TOUCHES_BOX "varve_touches_box"
#define SQL_BOX "varve_box"

/* A function that fails leaves the whole of its error in `failure`. Returns SQLite's code. */
int sql_functions_register(sqlite3 *database, Error *failure);

void sql_touches_box(sqlite3_context *context, int count, sqlite3_value **arguments);
/* False unless `value` came from SQL_BOX. */
bool sql_value_box(sqlite3_value *value, TileBox *box);
/* The second argument of timewindow. */
MUST_CHECK Status sql_parse_window(const char *text, int64_t *duration_us, Error *error);
