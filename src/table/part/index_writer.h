/* Turns rows that come in a part's order into the rows of its index.parquet. */
#pragma once

#include "config/table_definition.h"
#include "format/parquet/writer.h"

/* The attributes' fields of `schema`, with their ids. */
Schema key_schema_new(const TableIndex *index, const Schema *schema);
/* The fields of index.parquet. */
Schema index_schema_new(const TableIndex *index, const Schema *schema);
/* Whether these keys are all that one of its row groups takes. */
bool index_group_is_full(const Batch *keys);

typedef struct {
    const TableIndex *index;
    ParquetWriter *file;
    Batch keys; /* not yet written; the last may still get more rows */
    const Column *attributes[INDEX_MAX_ATTRIBUTES];
    int64_t key_count;
    int64_t row_count;
} IndexWriter;

IndexWriter index_writer_new(const TableIndex *index, const Schema *index_schema,
                             ParquetWriter *file);
void index_writer_free(IndexWriter *writer);
/* Where the next rows are. */
void index_writer_use(IndexWriter *writer, const Batch *batch);
/* The part goes on with `row_count` rows that have the key of `row`. */
MUST_CHECK Status index_writer_add(IndexWriter *writer, size_t row, int64_t row_count,
                                   Error *error);
MUST_CHECK Status index_writer_finish(IndexWriter *writer, Error *error);
