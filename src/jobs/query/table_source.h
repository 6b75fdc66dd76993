/* A table as one query sees it, shared by all the places where the query names it. */
#pragma once

#include "base/map.h"
#include "jobs/query/live_rows.h"

/* Hidden, after the others, in a source that has an encoder. No field's name has a control
 * character. */
#define ENCODED_COLUMN "\"\tencoded\""

typedef struct {
    const QueryContext *context;
    const Table *table;
    bool is_index;      /* its rows are those of the parts' index files */
    RowEncoder encoder; /* or zeroed */
    TableSnapshot snapshot;
    LiveRows live; /* they have the first row ids */
    Schema schema; /* of its rows */
    int32_t attribute_fields[INDEX_MAX_ATTRIBUTES];

    int32_t *column_fields; /* the field of each SQL column; structs are not columns */
    size_t column_count;
    bool *is_named;           /* by field: the query's text names it */
    bool *is_taken;           /* by field: a plain select reads it, unknown to SQLite */
    bool has_implied_columns; /* by USING or NATURAL, which SQLite does not report */
    bool has_outer_join;      /* the query may have one with an ON clause */
    bool has_collated_set;    /* the query may have an IN, or an OR made into one, with COLLATE */
    const struct Loop *last_started;

    Map first_row_ids; /* of the parts that have been read, by id */
    int64_t next_row_id;
    RowPlace *visits; /* those parts in order, each with its first row id as `row` */
    size_t visit_capacity;
    uint64_t bytes_read;
    Arena arena;
} TableSource;

static inline bool table_source_is_loaded(const TableSource *source) {
    return source->column_fields != NULL;
}

static inline int64_t table_source_row_count(const TableSource *source) {
    return source->snapshot.totals.row_count + source->live.spool.row_count;
}

/* Takes the snapshot, unless that has been done. */
MUST_CHECK Status table_source_load(TableSource *source, Error *error);
void table_source_free(TableSource *source);

/* Where a row is whose part has been visited. */
RowPlace table_source_place(const TableSource *source, int64_t row_id);
/* The field's position in the index, or -1. */
int table_source_attribute(const TableSource *source, int32_t field);
/* Counts the part as read. Its rows are numbered from the result, the same all through the query.
 */
int64_t table_source_visit(TableSource *source, const Part *part);
/* The field as the parts have it: live rows may have widened it. */
Field table_source_part_field(const TableSource *source, int32_t field);
