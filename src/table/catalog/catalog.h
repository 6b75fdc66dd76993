/* The catalog seam: tables, fields, parts, reject files, the ledger and leases. Each function is
 * one transaction. A Catalog is one connection and belongs to one thread at a time. */
#pragma once

#include "format/columns/schema.h"
#include "table/catalog/entries.h"

typedef struct Catalog Catalog;

/* `location` is an SQLite file, or PostgreSQL's URL or connection string. The catalog is created or
 * migrated if need be. It remembers the `environment` (which may be NULL) that it was made for, and
 * refuses another. */
MUST_CHECK Status catalog_open(const char *location, const char *environment, Catalog **catalog,
                               Error *error);
/* The same, but STATUS_NOT_FOUND, creating nothing, where there is no catalog yet. */
MUST_CHECK Status catalog_open_existing(const char *location, const char *environment,
                                        Catalog **catalog, Error *error);
/* An empty one in memory, for a reader that must not create the real one. It has no other
 * connections. */
MUST_CHECK Status catalog_open_blank(Catalog **catalog, Error *error);
/* The location as a message may show it, with no password. The caller frees it. */
NEVER_NULL char *catalog_name(const char *location);
/* Another connection to the same catalog, for another thread; any thread may ask for one. */
MUST_CHECK Status catalog_connect_again(const Catalog *catalog, Catalog **another, Error *error);
void catalog_close(Catalog *catalog);
Uuid catalog_uuid(const Catalog *catalog);

typedef struct {
    const Table *items;
    size_t count;
} TableList;

/* Gives `table` its id, uuid and time, and `schema`'s fields their ids. `start` holds the
 * ledger's first spans. STATUS_EXISTS if the project has the name, in any letter case. */
MUST_CHECK Status catalog_create_table(Catalog *catalog, Table *table, Schema *schema,
                                       const LedgerSpan *start, size_t start_count, Error *error);
MUST_CHECK Status catalog_update_definition(Catalog *catalog, int64_t table_id,
                                            const TableDefinition *definition, Error *error);
/* For a dry run: this connection finds and lists the table with `definition`, which is not stored.
 */
void catalog_assume_definition(Catalog *catalog, int64_t table_id,
                               const TableDefinition *definition);
/* STATUS_NOT_FOUND, with the nearest name as a hint. Letter case is ignored. */
MUST_CHECK Status catalog_find_table(Catalog *catalog, const char *project, const char *name,
                                     Arena *arena, Table *table, Error *error);
/* By name. A NULL `project` lists every project's. */
MUST_CHECK Status catalog_list_tables(Catalog *catalog, const char *project, Arena *arena,
                                      TableList *tables, Error *error);
/* The current fields, in the order they were added; a retyped field keeps its place. `schema`
 * is overwritten, not freed. */
MUST_CHECK Status catalog_load_schema(Catalog *catalog, int64_t table_id, Schema *schema,
                                      Error *error);

/* The schema and the live parts with rows in [min_time_us, max_time_us], as of one moment, oldest
 * rows first. `schema` may be NULL. */
MUST_CHECK Status catalog_load_parts(Catalog *catalog, int64_t table_id, int64_t min_time_us,
                                     int64_t max_time_us, Arena *arena, Schema *schema,
                                     PartList *parts, Error *error);

typedef struct {
    int64_t part_count;
    int64_t row_count;
    uint64_t size_bytes; /* of all three files of each part */
} TableTotals;

/* Of the live parts. */
MUST_CHECK Status catalog_load_totals(Catalog *catalog, int64_t table_id, TableTotals *totals,
                                      Error *error);

/* A table as of one revision. The caller frees `schema`. */
typedef struct {
    int64_t table_id;
    int64_t revision;
    Schema schema;
    TableTotals totals;
} TableSnapshot;

MUST_CHECK Status catalog_load_snapshot(Catalog *catalog, int64_t table_id, TableSnapshot *snapshot,
                                        Error *error);
/* As catalog_load_parts, for the parts that were live then, whatever has been committed since. */
MUST_CHECK Status catalog_load_snapshot_parts(Catalog *catalog, const TableSnapshot *snapshot,
                                              int64_t min_time_us, int64_t max_time_us,
                                              Arena *arena, PartList *parts, Error *error);

typedef struct {
    const LedgerSpan *items;
    size_t count;
} LedgerSpanList;

/* Every incarnation's spans, by incarnation (oldest first), partition and offset. */
MUST_CHECK Status catalog_load_ledger(Catalog *catalog, int64_t table_id, Arena *arena,
                                      LedgerSpanList *spans, Error *error);

typedef struct {
    const RejectFile *items;
    size_t count;
} RejectFileList;

/* In the order they were committed. */
MUST_CHECK Status catalog_load_reject_files(Catalog *catalog, int64_t table_id, Arena *arena,
                                            RejectFileList *files, Error *error);

/* A table counts this many paths by name, and all later ones together under RESCUE_OTHER_PATHS. */
enum { RESCUE_MAX_PATHS = 1000 };
#define RESCUE_OTHER_PATHS "(other fields)"

typedef struct {
    const RescueCount *items;
    size_t count;
} RescueCountList;

/* The greatest count first. */
MUST_CHECK Status catalog_load_rescues(Catalog *catalog, int64_t table_id, Arena *arena,
                                       RescueCountList *rescues, Error *error);

/* For each partition of this incarnation, the offset at which archiving goes on: 0 if the ledger
 * has nothing of it. */
MUST_CHECK Status catalog_load_positions(Catalog *catalog, int64_t table_id, Uuid incarnation,
                                         int32_t partition_count, int64_t *offsets, Error *error);

/* Step (a) of a commit: paths that are about to be written. */
typedef struct {
    Uuid id;
    int64_t table_id;
    const char *const *paths; /* parts' folders and reject files */
    size_t path_count;
} Reservation;

/* Records the paths, and gives an id to each field of `schema` that has none: the id that
 * another worker got for the same path and type, or a new one. STATUS_CONFLICT if a field of
 * `schema` is no longer current, or a new one clashes with another worker's. `schema` may be NULL,
 * and may lack fields that the table has. New fields are the table's from here on. */
MUST_CHECK Status catalog_reserve(Catalog *catalog, const Reservation *reservation, Schema *schema,
                                  Error *error);
/* Adds paths to a reservation. STATUS_CONFLICT if it does not stand. */
MUST_CHECK Status catalog_extend_reservation(Catalog *catalog, const Reservation *reservation,
                                             Error *error);
/* Cancels a reservation, so that its commit can no longer succeed and its files may be deleted.
 * STATUS_CONFLICT if it does not stand: it has been committed or cancelled. */
MUST_CHECK Status catalog_cancel_reservation(Catalog *catalog, Uuid reservation_id, Error *error);
/* An id that no field of the table has had, for a field that is about to be retyped. */
MUST_CHECK Status catalog_take_field_id(Catalog *catalog, int64_t table_id, int32_t *field_id,
                                        Error *error);

typedef struct {
    Uuid reservation_id;
    int64_t table_id;
    const Schema *schema; /* what the parts were written with */
    PartList parts;
    const RejectFile *reject_files;
    size_t reject_file_count;
    const LedgerSpan *spans; /* in offset order within each partition */
    size_t span_count;
    const RescueCount *rescues;
    size_t rescue_count;
} FlushCommit;

/* Step (c). STATUS_CONFLICT, changing nothing, unless the reservation stands and has every file's
 * path, every field id is current and each partition's first span starts where its ledger ends.
 * After any other error the outcome is unknown until the positions are loaded again. Fault points:
 * catalog.commit (before), catalog.commit.reply (after). */
MUST_CHECK Status catalog_commit_flush(Catalog *catalog, const FlushCommit *commit, Error *error);
