/* How far the import of a file has come, so that a killed one resumes and a repeated one does
 * nothing. There is one record for each table and content. Callers hold a lease while they write.
 */
#pragma once

#include "table/catalog/catalog.h"

typedef struct {
    int64_t table_id;
    const char *content_hash; /* borrowed from the caller */
    int64_t reading_hash;     /* of the options that turn the content into records */
    Uuid incarnation;         /* of the topic that the records go to */
    int32_t partition;
    /* The Kafka timestamp of all its records. No other import into the table has it, so it tells
     * this import's records from any others past the checkpoint. */
    int64_t timestamp_ms;
    int64_t first_offset; /* none of its records is before this */
    int64_t records_done; /* the checkpoint: this many of the file's records are in the topic... */
    int64_t next_offset;  /* ...before this offset */
    bool finished;
} ImportRecord;

/* STATUS_NOT_FOUND if this content's import has never begun. */
MUST_CHECK Status catalog_find_import(Catalog *catalog, int64_t table_id, const char *content_hash,
                                      ImportRecord *import, Error *error);
/* The caller sets table, hashes, incarnation, partition and `next_offset`, the partition's present
 * end; this sets the rest. It replaces any record that the content has, with a new timestamp. */
MUST_CHECK Status catalog_begin_import(Catalog *catalog, ImportRecord *import, Error *error);
/* Stores `records_done` and `next_offset`. STATUS_CONFLICT if the import has been finished or begun
 * again meanwhile. */
MUST_CHECK Status catalog_checkpoint_import(Catalog *catalog, const ImportRecord *import,
                                            Error *error);
/* A last checkpoint, which also sets `finished`. */
MUST_CHECK Status catalog_finish_import(Catalog *catalog, ImportRecord *import, Error *error);
