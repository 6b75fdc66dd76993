/* Carries records from topics into tables, exactly once. */
#pragma once

#include "jobs/rows/record_limits.h"
#include "jobs/rows/schema_registry.h"
#include "stream/client/stream.h"
#include "table/catalog/catalog.h"
#include "table/store/store.h"

typedef struct {
    Stream *stream;
    Store *store;
    SchemaRegistry *registry;
    Catalog *catalog;    /* the calling thread's; the archiver's threads open their own */
    size_t memory_bytes; /* archive_memory */
} ArchiveContext;

/* Makes the table if the catalog lacks it, and otherwise stores whatever may change of its
 * definition. Its topic must exist. STATUS_USAGE for a change that is refused. */
MUST_CHECK Status archive_ensure_table(const ArchiveContext *context,
                                       const TableDefinition *definition, bool owns_topic,
                                       Arena *arena, Table *table, Error *error);
/* What that would refuse of a table that is not stored yet. */
MUST_CHECK Status archive_check_new_table(const ArchiveContext *context,
                                          const TableDefinition *definition, Error *error);
/* For a dry run: `catalog` shows the table as that would leave it, and nothing is changed. */
MUST_CHECK Status archive_assume_definition(Catalog *catalog, const Table *table,
                                            const TableDefinition *wanted, Arena *arena,
                                            Error *error);

/* Whether a table on the topic is being created, in any process. Retention must then keep all of
 * it, since the table's start has been read but not yet stored. Ask this before listing the tables.
 */
MUST_CHECK Status archive_is_creating_table(Catalog *catalog, const char *topic, bool *is_creating,
                                            Error *error);

/* What one run committed. */
typedef struct {
    int64_t rows;
    int64_t rejects;
    int64_t tombstones;
    int64_t rescued_values;
    int64_t lost_records;
    int64_t parts;
    int64_t bytes;
} ArchiveTotals;

typedef struct {
    /* May be NULL. Called on the caller's thread; returning false cancels the run. */
    bool (*report)(void *context, int64_t records_done, int64_t records_total);
    void *context;
} ArchiveProgress;

/* Archives up to the topic's present end, commits and publishes. `totals` is set either way. */
MUST_CHECK Status archive_once(const ArchiveContext *context, const Table *table,
                               ArchiveProgress progress, ArchiveTotals *totals, Error *error);

/* Archives in the background, retrying and logging whatever fails. */
typedef struct Archiver Archiver;

/* Follows `table`, or with NULL every table in the catalog, those made later too. */
MUST_CHECK Status archiver_start(const ArchiveContext *context, const Table *table,
                                 Archiver **archiver, Error *error);
/* As archive_once, on the caller's thread and connection, but within this archiver's memory and
 * with what it has gathered. It must return before archiver_stop is called. */
MUST_CHECK Status archiver_flush(Archiver *archiver, Catalog *catalog, const Table *table,
                                 ArchiveProgress progress, ArchiveTotals *totals, Error *error);
/* Leaves `size_bytes` of archive_memory to one other job, until it is called with 0. False while
 * the archiver still uses some of that: it is flushing, so ask again. */
bool archiver_lend_memory(Archiver *archiver, size_t size_bytes);
/* Flushes what is buffered and frees the archiver. Fails if a last flush did. */
MUST_CHECK Status archiver_stop(Archiver *archiver, Error *error);
