/* Read-only SQL over a project's tables, a row at a time. Each table is read as of one commit. A
 * Query belongs to the thread that has its catalog. */
#pragma once

#include "format/columns/batch.h"
#include "jobs/rows/schema_registry.h"
#include "stream/client/stream.h"
#include "table/catalog/catalog.h"
#include "table/store/store.h"

typedef struct {
    Catalog *catalog; /* both NULL where there are no tables */
    Store *store;
    Stream *stream;           /* for the records not yet archived; NULL leaves them out */
    SchemaRegistry *registry; /* needed with `stream` */
    const char *project;
    /* Asked often; true ends the query with STATUS_CANCELLED. May be NULL. */
    bool (*is_cancelled)(void *argument);
    void *argument;
} QueryContext;

/* STATUS_CANCELLED if the context says so. */
MUST_CHECK Status query_check_cancelled(const QueryContext *context, Error *error);

typedef struct Query Query;

/* STATUS_USAGE for what is not one valid query, and STATUS_NOT_FOUND for an unknown table. */
MUST_CHECK Status query_open(const QueryContext *context, const char *sql, Query **query,
                             Error *error);
/* A row for each key, in order: its attributes and `rows`. Reads only index files. `where` is a
 * condition on those columns, or NULL. `table` must outlive the query. */
MUST_CHECK Status query_open_index(const QueryContext *context, const Table *table,
                                   const char *where, Query **query, Error *error);

/* The same, added up by `expression`, which is SQL on those columns: a row for each of its values,
 * in order, with that value and the number of rows. */
MUST_CHECK Status query_open_index_totals(const QueryContext *context, const Table *table,
                                          const char *where, const char *expression, Query **query,
                                          Error *error);

/* Turns a whole row, structs and all, into bytes. Every batch has the same schema. */
typedef struct {
    Status (*encode)(void *context, const Part *part, const Batch *batch, size_t row, Buffer *out,
                     Error *error);
    void *context;
} RowEncoder;

/* One column: the encodings of the archived rows that satisfy `where`, or of all for NULL, in byte
 * order. All are encoded before the first is given, and are sorted through temporary files.
 * `table` must outlive the query. */
MUST_CHECK Status query_open_encoded(const QueryContext *context, const Table *table,
                                     const char *where, RowEncoder encoder, Query **query,
                                     Error *error);
/* Accepts NULL. */
void query_close(Query *query);

size_t query_column_count(const Query *query);
const char *const *query_column_names(const Query *query);
/* Moves to the next row, or gives STATUS_END. */
MUST_CHECK Status query_next(Query *query, Error *error);

typedef struct {
    enum {
        QUERY_NULL,
        QUERY_BOOL,
        QUERY_INTEGER,
        QUERY_DOUBLE,
        QUERY_TIME,
        QUERY_TEXT,
        QUERY_BYTES
    } kind;
    union {
        int64_t integer; /* also a bool, and a time in microseconds */
        double real;
        Slice bytes; /* valid until the next row */
    };
} QueryValue;

/* One for each column, until the next row. */
const QueryValue *query_values(const Query *query);

typedef struct {
    Uuid part_id;
    int64_t part_row_count;
    int64_t row;
} RowPlace;

/* A row for each archived row of `table` that meets `where`, to be read with query_place. */
MUST_CHECK Status query_open_places(const QueryContext *context, const Table *table,
                                    const char *where, Query **query, Error *error);
RowPlace query_place(const Query *query);

/* The totals are those of the tables that the query names. */
typedef struct {
    int64_t parts_read;
    int64_t parts_total;
    uint64_t bytes_read;
    uint64_t bytes_total;
} QueryStats;

QueryStats query_stats(const Query *query);
