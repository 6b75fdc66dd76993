/* A query that only picks rows and columns of one table: SELECT names FROM t [WHERE] [LIMIT].
 * SQLite gives each row of such a query while its loop stands on that row. So SQLite is left to
 * choose the rows, and the values are taken from the scan, which spares each a trip through it. */
#pragma once

#include "jobs/query/loop.h"
#include "jobs/sql/tokens.h"

/* Zeroed for any other query. */
typedef struct {
    TableSource *source;
    const int32_t *fields; /* of the result's columns */
    const char *sql;       /* gives the same rows, without their columns */
} PlainSelect;

/* `sql` has been compiled, which loaded the sources that it names. A plain select marks the fields
 * that it will take in its source. */
PlainSelect plain_select_of(const char *sql, TableSource *sources, size_t source_count,
                            Arena *arena);
/* The `count` values of the row that a scan of the source stands on. */
void plain_select_values(const PlainSelect *select, const Scan *scan, size_t count,
                         QueryValue *values);
