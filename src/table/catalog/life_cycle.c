/* Revisions, the history of parts, and the later fate of rows. */
#include "base/text.h"
#include "table/catalog/steps.h"

/* As stored. */
const char *const swap_reason_names[] = {
    [SWAP_MERGE] = "merge",   [SWAP_ALTER] = "alter",   [SWAP_REPAIR] = "repair",
    [SWAP_EXPIRY] = "expiry", [SWAP_DELETE] = "delete", [SWAP_LOSS] = "loss",
    [SWAP_REPLAY] = "replay",
};

static int64_t read_revision(Transaction *transaction, const char *sql, int64_t table_id) {
    Rows rows = transaction_query(transaction, sql, WITH(as_integer(table_id)));
    if (rows_next(&rows)) {
        return rows_integer(&rows);
    }
    transaction_fail(transaction, STATUS_NOT_FOUND, "the table no longer exists");
    return 0;
}

int64_t revision_current(Transaction *transaction, int64_t table_id) {
    return read_revision(transaction, "SELECT revision FROM tables WHERE id = $1", table_id);
}

int64_t revision_raise(Transaction *transaction, int64_t table_id) {
    return read_revision(
        transaction, "UPDATE tables SET revision = revision + 1 WHERE id = $1 RETURNING revision",
        table_id);
}

Status catalog_load_revision(Catalog *catalog, int64_t table_id, int64_t *revision, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    *revision = revision_current(&transaction, table_id);
    return transaction_end(&transaction);
}

DayList files_read_days(Rows *rows, Arena *arena) {
    int64_t *items = NULL;
    size_t count = 0;
    size_t capacity = 0;
    while (rows_next(rows)) {
        items = arena_grow(arena, items, &capacity, count + 1, sizeof *items);
        items[count++] = rows_integer(rows);
    }
    return (DayList){items, count};
}

Status catalog_load_days_since(Catalog *catalog, int64_t table_id, int64_t revision, Arena *arena,
                               DayList *days, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(
        &transaction,
        "SELECT DISTINCT day FROM (SELECT day FROM parts WHERE table_id = $1 AND added_in > $2 "
        "UNION ALL "
        "SELECT day FROM parts WHERE table_id = $1 AND retired_in > $2) AS touched ORDER BY day",
        WITH(as_integer(table_id), as_integer(revision)));
    *days = files_read_days(&rows, arena);
    return transaction_end(&transaction);
}

static void read_record(Rows *rows, Arena *arena, PartRecord *record) {
    files_read_part(rows, arena, &record->part);
    record->added_in = rows_integer(rows);
    record->retired_in = rows_integer(rows);
    record->retired_us = rows_integer(rows);
    size_t reason = text_position(rows_text(rows), swap_reason_names, COUNT_OF(swap_reason_names));
    record->merge_count = rows_integer(rows);
    record->arrived_us = rows_integer(rows);
    record->missed_deletion_us = rows_integer(rows);
    record->state = PART_LIVE;
    if (reason < COUNT_OF(swap_reason_names)) {
        record->reason = (SwapReason)reason;
        record->state = reason == SWAP_LOSS ? PART_LOST : PART_RETIRED;
    } else if (record->retired_in != 0) {
        transaction_fail(rows->transaction, STATUS_CORRUPT, "the catalog's entry for %s is damaged",
                         record->part.path);
    }
}

PartRecordList files_read_records(Rows *rows, Arena *arena) {
    PartRecord *items = NULL;
    size_t count = 0;
    size_t capacity = 0;
    while (rows_next(rows)) {
        items = arena_grow(arena, items, &capacity, count + 1, sizeof *items);
        read_record(rows, arena, &items[count++]);
    }
    return (PartRecordList){items, count};
}

Status catalog_load_part_records(Catalog *catalog, int64_t table_id, int64_t first_day,
                                 int64_t last_day, unsigned states, Arena *arena,
                                 PartRecordList *records, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(&transaction,
                                  "SELECT " PART_RECORD_COLUMNS
                                  " FROM parts WHERE table_id = $1 AND day BETWEEN $2 AND $3 AND "
                                  "($4 & CASE WHEN retired_in IS NULL THEN 1 WHEN retired_for = "
                                  "'loss' THEN 4 ELSE 2 END) <> 0 "
                                  "ORDER BY day, min_time_us, added_in, id",
                                  WITH(as_integer(table_id), as_integer(first_day),
                                       as_integer(last_day), as_integer(states)));
    *records = files_read_records(&rows, arena);
    return transaction_end(&transaction);
}

Status catalog_load_retired_in(Catalog *catalog, int64_t table_id, int64_t revision, Arena *arena,
                               PartRecordList *records, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(
        &transaction,
        "SELECT " PART_RECORD_COLUMNS
        " FROM parts WHERE table_id = $1 AND retired_in = $2 ORDER BY min_time_us, added_in, id",
        WITH(as_integer(table_id), as_integer(revision)));
    *records = files_read_records(&rows, arena);
    return transaction_end(&transaction);
}

void outcome_add(Transaction *transaction, int64_t table_id, const LedgerOutcome *outcome) {
    transaction_run(
        transaction,
        "INSERT INTO outcomes VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (table_id, "
        "incarnation, partition_id) DO UPDATE SET "
        "replayed = outcomes.replayed + $4, expired = outcomes.expired + $5, deleted = "
        "outcomes.deleted + $6, "
        "lost_rows = outcomes.lost_rows + $7, rejects_removed = outcomes.rejects_removed + $8",
        WITH(as_integer(table_id), as_uuid(outcome->incarnation), as_integer(outcome->partition),
             as_integer(outcome->replayed), as_integer(outcome->expired),
             as_integer(outcome->deleted), as_integer(outcome->lost_rows),
             as_integer(outcome->rejects_removed)));
}

LedgerOutcomeList outcomes_load(Transaction *transaction, int64_t table_id, Arena *arena) {
    Rows rows = transaction_query(
        transaction,
        "SELECT incarnation, partition_id, replayed, expired, deleted, lost_rows, rejects_removed "
        "FROM outcomes WHERE table_id = $1 ORDER BY incarnation, partition_id",
        WITH(as_integer(table_id)));
    LedgerOutcome *items = NULL;
    size_t count = 0;
    size_t capacity = 0;
    while (rows_next(&rows)) {
        items = arena_grow(arena, items, &capacity, count + 1, sizeof *items);
        LedgerOutcome *outcome = &items[count++];
        outcome->incarnation = rows_uuid(&rows);
        outcome->partition = (int32_t)rows_integer(&rows);
        outcome->replayed = rows_integer(&rows);
        outcome->expired = rows_integer(&rows);
        outcome->deleted = rows_integer(&rows);
        outcome->lost_rows = rows_integer(&rows);
        outcome->rejects_removed = rows_integer(&rows);
    }
    return (LedgerOutcomeList){items, count};
}

Status catalog_load_outcomes(Catalog *catalog, int64_t table_id, Arena *arena,
                             LedgerOutcomeList *outcomes, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    *outcomes = outcomes_load(&transaction, table_id, arena);
    return transaction_end(&transaction);
}
