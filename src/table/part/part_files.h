/* A part's folder, and the writing of its files.
 *
 *   data.parquet    the rows, sorted by key and then by event time
 *   index.parquet   a row for each key: its attributes, `_first_row` and `_row_count`
 *   manifest.json   what the catalog knows of the part, with its schema and the table's index
 *
 * Each appears whole and durable before the next is begun, in this order, so a folder that has a
 * manifest is complete. None is ever changed. */
#pragma once

#include "format/parquet/writer.h"
#include "table/catalog/entries.h"
#include "table/store/store.h"

#define PART_DATA_FILE "data.parquet"
#define PART_INDEX_FILE "index.parquet"
#define PART_MANIFEST_FILE "manifest.json"

const char *part_file_path(const Part *part, const char *name, Arena *arena);
MUST_CHECK Status part_file_put(Store *store, const char *path, Slice bytes, FileFacts *facts,
                                Error *error);

/* Adds a Parquet file's rows. */
typedef Status (*RowProducer)(const void *context, ParquetWriter *writer, Error *error);

typedef struct {
    const char *path;
    const Schema *schema;
    RowProducer produce;
    const void *context;
} ParquetFilePlan;

/* Streams the file into the store. After a failure nothing of it is there. */
MUST_CHECK Status part_file_write_parquet(Store *store, ParquetFilePlan plan, FileFacts *facts,
                                          uint64_t *footer_checksum, Error *error);
