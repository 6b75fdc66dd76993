/* What the partition vacuum and `verify` ask of the catalog. */
#pragma once

#include "table/catalog/life_cycle.h"

/* Zeroed, it is before a table's first part. */
typedef struct {
    int64_t added_in;
    UuidText id;
} PartCursor;

/* The next thousand or so parts in any state, in the order they were added; none after the last.
 * Each page is read at its own moment. */
MUST_CHECK Status catalog_load_part_page(Catalog *catalog, int64_t table_id, PartCursor *cursor,
                                         Arena *arena, PartRecordList *page, Error *error);
/* STATUS_NOT_FOUND if no table has an entry for the part. */
MUST_CHECK Status catalog_find_part(Catalog *catalog, Uuid id, Arena *arena, PartRecord *record,
                                    Error *error);
/* Whether a reservation, a reject file or the part `id` has this path, as of one moment. */
MUST_CHECK Status catalog_knows_path(Catalog *catalog, Uuid id, const char *path, bool *is_known,
                                     Error *error);

typedef struct {
    Uuid reservation_id;
    int64_t created_us;
    const char *path; /* NULL for a reservation of no path */
} ReservedPath;

typedef struct {
    const ReservedPath *items;
    size_t count;
} ReservedPathList;

/* The paths of one reservation are next to each other. */
MUST_CHECK Status catalog_load_reserved_paths(Catalog *catalog, int64_t table_id, Arena *arena,
                                              ReservedPathList *paths, Error *error);

/* Dropped tables whose names are not in use again. Each has only its uuid, project and name. */
MUST_CHECK Status catalog_list_former_tables(Catalog *catalog, Arena *arena, TableList *tables,
                                             Error *error);

typedef struct {
    const char *const *items;
    size_t count;
} PathList;

/* The columns that were dropped after the last row of `parts` had come into the table. */
MUST_CHECK Status catalog_load_columns_dropped_from(Catalog *catalog, int64_t table_id,
                                                    PartList parts, Arena *arena, PathList *paths,
                                                    Error *error);

/* Removes the entries of retired parts, whose files are orphans from then on. STATUS_CONFLICT,
 * changing nothing, if the lease is lost or a part is not retired. */
MUST_CHECK Status catalog_forget_parts(Catalog *catalog, const Lease *lease, const Uuid *ids,
                                       size_t count, Error *error);

/* Makes the lost parts `swap->inputs` live again and takes their rows off the ledger's losses. If
 * `swap` has outputs, they take the inputs' place in the same transaction. STATUS_CONFLICT,
 * changing nothing, unless the inputs are lost and have that `missed_deletion_us`, the lease stands
 * and the fields are current. */
MUST_CHECK Status catalog_adopt_parts(Catalog *catalog, const Swap *swap,
                                      int64_t missed_deletion_us, Error *error);

/* The ledger of one partition, beside what the catalog's other entries say of it. */
typedef struct {
    LedgerSpan read; /* the spans together, from 0 to where archiving goes on */
    int64_t before_start;
    int64_t missed; /* left the topic before they were archived */
    bool is_broken; /* the spans have a hole or an overlap, or one does not add up */
    LedgerOutcome outcome;
    int64_t live_rows;
    int64_t lost_rows;
    int64_t reject_records;
    int64_t files_next_offset; /* past the last offset in any file */
} PartitionAccount;

typedef struct {
    const PartitionAccount *items;
    size_t count;
} PartitionAccountList;

/* As of one moment. */
MUST_CHECK Status catalog_load_accounts(Catalog *catalog, int64_t table_id, Arena *arena,
                                        PartitionAccountList *accounts, Error *error);
