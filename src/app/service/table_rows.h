/* The rows that list tables, their parts, their rejects and the results of queries. */
#pragma once

#include "app/service/cell.h"
#include "jobs/archive/reject_file.h"

extern const Columns table_columns, part_columns, reject_columns;

MUST_CHECK Status table_rows_put(Catalog *catalog, TableList tables, RowSink sink, Error *error);
/* Of the live parts. */
MUST_CHECK Status part_rows_put(Catalog *catalog, Store *store, const Table *table, RowSink sink,
                                Error *error);
MUST_CHECK Status query_rows_put(Query *query, RowSink sink, Error *error);
/* A RejectVisitor whose context is a RowSink. */
MUST_CHECK Status reject_row_put(void *sink, const Reject *reject, Error *error);
