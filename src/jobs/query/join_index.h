/* SQLite builds no index of its own over a virtual table, so a join would read its inner table once
 * for each outer row. This is that index: a copy of the scanned rows in a temporary database, which
 * spills to a nameless file, looked up by a hash of the join's fields. */
#pragma once

#include "jobs/query/scan.h"

typedef struct JoinIndex JoinIndex;

/* Takes all the rows of a started scan. With no key fields every row matches every look-up. */
MUST_CHECK Status join_index_new(Scan *scan, const int32_t *key_fields, size_t key_count,
                                 JoinIndex **index, Error *error);
/* Accepts NULL. */
void join_index_free(JoinIndex *index);

/* Starts on the rows whose key fields equal `values` under any of SQL's conversions, and perhaps
 * a few others. */
void join_index_seek(JoinIndex *index, sqlite3_value *const *values);
/* Moves to the next row, or gives STATUS_END. */
MUST_CHECK Status join_index_next(JoinIndex *index, Error *error);
/* `field` is one that the scan wanted. */
sqlite3_value *join_index_value(const JoinIndex *index, int32_t field);
int64_t join_index_row_id(const JoinIndex *index);
