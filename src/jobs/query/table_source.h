/* A table as one query sees it, shared by all the places where the query names it. */
#pragma once

#include "base/map.h"
#include "jobs/query/query.h"

typedef struct {
    const QueryContext *context;
    const Table *table;
    bool is_index; /* its rows are those of the parts' index files */
    TableSnapshot snapshot;
    Schema schema; /* of its rows */
    int32_t attribute_fields[INDEX_MAX_ATTRIBUTES];

    int32_t *column_fields; /* the field of each SQL column; structs are not columns */
    size_t column_count;
    bool *is_named;           /* by field: the query's text names it */
    bool has_implied_columns; /* by USING or NATURAL, which SQLite does not report */

    Map first_row_ids; /* of the parts that have been read, by id */
    int64_t next_row_id;
    uint64_t bytes_read;
    Arena arena;
} TableSource;

static inline bool table_source_is_loaded(const TableSource *source) {
    return source->column_fields != NULL;
}

/* Takes the snapshot, unless that has been done. */
MUST_CHECK Status table_source_load(TableSource *source, Error *error);
void table_source_free(TableSource *source);

/* The field's position in the index, or -1. */
int table_source_attribute(const TableSource *source, int32_t field);
/* Counts the part as read. Its rows are numbered from the result, the same all through the query.
 */
int64_t table_source_visit(TableSource *source, const Part *part);
MUST_CHECK Status table_source_check_cancelled(const TableSource *source, Error *error);
