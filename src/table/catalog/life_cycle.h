/* What happens to parts after their first commit. A table's `revision` rises with every change to
 * its parts, fields, definition, reject files or ledger. A part is in the table at revision r if
 * added_in <= r < retired_in, and keeps its whole entry until a vacuum removes it. */
#pragma once

#include "table/catalog/leases.h"

/* Why parts are exchanged, which says what becomes of the rows that differ. */
typedef enum {
    SWAP_MERGE, /* these three keep every row */
    SWAP_ALTER,
    SWAP_REPAIR,
    SWAP_EXPIRY, /* rows that go are counted as expired... */
    SWAP_DELETE, /* ...as deleted... */
    SWAP_LOSS,   /* ...or as lost; the inputs become PART_LOST */
    SWAP_REPLAY, /* rows that come are counted as replayed */
} SwapReason;

extern const char *const swap_reason_names[SWAP_REPLAY + 1];

typedef enum { PART_LIVE = 1, PART_RETIRED = 2, PART_LOST = 4 } PartState;

typedef struct {
    Part part;
    PartState state;
    int64_t added_in;
    int64_t merge_count; /* the most merges that any of its rows has been through */
    int64_t arrived_us;  /* when the last of them came into the table */
    /* Not for a live part. A swap's inputs have as `retired_in` its outputs' `added_in`. */
    int64_t retired_in;
    int64_t retired_us;
    SwapReason reason;
    int64_t
        missed_deletion_us; /* when rows or a column were last deleted while it was lost, or 0 */
} PartRecord;

typedef struct {
    const PartRecord *items;
    size_t count;
} PartRecordList;

/* STATUS_NOT_FOUND if the table has been dropped. */
MUST_CHECK Status catalog_load_revision(Catalog *catalog, int64_t table_id, int64_t *revision,
                                        Error *error);

typedef struct {
    const int64_t *items;
    size_t count;
} DayList;

/* The days, in order, of the parts that were added or retired after `revision`. */
MUST_CHECK Status catalog_load_days_since(Catalog *catalog, int64_t table_id, int64_t revision,
                                          Arena *arena, DayList *days, Error *error);
/* The parts of the days [first_day, last_day] in any of `states`, oldest rows first. */
MUST_CHECK Status catalog_load_part_records(Catalog *catalog, int64_t table_id, int64_t first_day,
                                            int64_t last_day, unsigned states, Arena *arena,
                                            PartRecordList *records, Error *error);
/* The inputs of the swap that made `revision`, as far as no vacuum has removed them. */
MUST_CHECK Status catalog_load_retired_in(Catalog *catalog, int64_t table_id, int64_t revision,
                                          Arena *arena, PartRecordList *records, Error *error);

/* A field takes a new id and type, or goes with its members. */
typedef struct {
    int32_t old_field_id;
    int32_t new_field_id; /* from catalog_take_field_id; 0 drops the field */
    ColumnType new_type;
    /* The swap's inputs were chosen from the parts of this revision, so a live part that is newer
     * is a conflict. */
    int64_t seen_revision;
    const TableDefinition *definition; /* stored as well; may be NULL */
    RescueCountList rescues;           /* added to the table's counts; may be negative */
} FieldChange;

typedef struct {
    int64_t table_id;
    SwapReason reason;
    Uuid reservation_id;  /* of the outputs' paths; all zeros if there is none */
    const Lease *lease;   /* may be NULL */
    const Schema *schema; /* what the outputs were written with; may be NULL */
    PartList inputs;
    /* Except in a merge or a repair, each has the rows of the input at its position, if there is
     * one. */
    PartList outputs;
    const FieldChange *change; /* may be NULL */
} Swap;

/* Retires the inputs, makes the outputs live and counts the difference in the ledger.
 * STATUS_CONFLICT, changing nothing, unless the lease is still the caller's, the reservation
 * stands, the inputs are live and the fields are current. STATUS_INVALID for a difference that
 * the reason does not allow. After any other error the outcome is unknown. Fault points, with the
 * reason's name as subject: catalog.commit (before), catalog.commit.reply (after). */
MUST_CHECK Status catalog_commit_swap(Catalog *catalog, const Swap *swap, Error *error);

/* Says of the table's lost parts that rows are being deleted without them. */
MUST_CHECK Status catalog_note_deletion(Catalog *catalog, int64_t table_id, Error *error);

/* What became of a partition's records after their first reading. The rows of its live parts are
 * archived + replayed - expired - deleted - lost_rows. */
typedef struct {
    Uuid incarnation;
    int32_t partition;
    int64_t replayed; /* rejects that became rows */
    int64_t expired;
    int64_t deleted;
    int64_t lost_rows;
    int64_t rejects_removed; /* by the rejects vacuum */
} LedgerOutcome;

typedef struct {
    const LedgerOutcome *items;
    size_t count;
} LedgerOutcomeList;

/* Of the partitions that have any, by incarnation and partition. */
MUST_CHECK Status catalog_load_outcomes(Catalog *catalog, int64_t table_id, Arena *arena,
                                        LedgerOutcomeList *outcomes, Error *error);
