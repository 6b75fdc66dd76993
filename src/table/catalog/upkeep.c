#include "table/catalog/upkeep.h"

#include "base/map.h"
#include "table/catalog/steps.h"

Status catalog_load_part_page(Catalog *catalog, int64_t table_id, PartCursor *cursor, Arena *arena,
                              PartRecordList *page, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(
        &transaction,
        "SELECT " PART_RECORD_COLUMNS " FROM parts WHERE table_id = $1 AND (added_in, id) > ($2, "
        "$3) ORDER BY added_in, id LIMIT 1024",
        WITH(as_integer(table_id), as_integer(cursor->added_in), as_text(cursor->id.text)));
    *page = files_read_records(&rows, arena);
    if (page->count > 0) {
        const PartRecord *last = &page->items[page->count - 1];
        *cursor = (PartCursor){last->added_in, uuid_text(last->part.id)};
    }
    return transaction_end(&transaction);
}

Status catalog_find_part(Catalog *catalog, Uuid id, Arena *arena, PartRecord *record,
                         Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(
        &transaction, "SELECT " PART_RECORD_COLUMNS " FROM parts WHERE id = $1", WITH(as_uuid(id)));
    PartRecordList found = files_read_records(&rows, arena);
    if (found.count > 0) {
        *record = found.items[0];
    } else {
        transaction_fail(&transaction, STATUS_NOT_FOUND, "the catalog has no part %s",
                         uuid_text(id).text);
    }
    return transaction_end(&transaction);
}

Status catalog_knows_path(Catalog *catalog, Uuid id, const char *path, bool *is_known,
                          Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    *is_known = transaction_run(&transaction,
                                "SELECT 1 FROM parts WHERE id = $1 AND path = $2 "
                                "UNION ALL SELECT 1 FROM reject_files WHERE id = $1 AND path = $2 "
                                "UNION ALL SELECT 1 FROM reserved_paths WHERE path = $2",
                                WITH(as_uuid(id), as_text(path)));
    return transaction_end(&transaction);
}

Status catalog_load_reserved_paths(Catalog *catalog, int64_t table_id, Arena *arena,
                                   ReservedPathList *paths, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows =
        transaction_query(&transaction,
                          "SELECT id, created_us, path FROM reservations LEFT JOIN reserved_paths "
                          "ON reservation_id = id WHERE table_id = $1 ORDER BY id, path",
                          WITH(as_integer(table_id)));
    ReservedPath *items = NULL;
    size_t count = 0;
    size_t capacity = 0;
    while (rows_next(&rows)) {
        items = arena_grow(arena, items, &capacity, count + 1, sizeof *items);
        ReservedPath *item = &items[count++];
        item->reservation_id = rows_uuid(&rows);
        item->created_us = rows_integer(&rows);
        const char *path = rows_text(&rows);
        item->path = *path == '\0' ? NULL : arena_string(arena, path);
    }
    *paths = (ReservedPathList){items, count};
    return transaction_end(&transaction);
}

Status catalog_list_former_tables(Catalog *catalog, Arena *arena, TableList *tables, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(&transaction,
                                  "SELECT uuid, project, name FROM former_tables AS former WHERE "
                                  "NOT EXISTS (SELECT 1 FROM tables "
                                  "WHERE project = former.project AND lower(name) = "
                                  "lower(former.name)) ORDER BY project, name",
                                  NO_PARAMETERS);
    Table *items = NULL;
    size_t capacity = 0;
    for (*tables = (TableList){0}; rows_next(&rows); tables->count++) {
        tables->items = items =
            arena_grow(arena, items, &capacity, tables->count + 1, sizeof *items);
        Table *table = &items[tables->count];
        table->uuid = rows_uuid(&rows);
        table->definition.project = arena_string(arena, rows_text(&rows));
        table->definition.name = arena_string(arena, rows_text(&rows));
    }
    return transaction_end(&transaction);
}

Status catalog_load_columns_dropped_from(Catalog *catalog, int64_t table_id, PartList parts,
                                         Arena *arena, PathList *paths, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    int64_t arrived_us = 0;
    for (size_t i = 0; i < parts.count; i++) {
        int64_t time_us =
            transaction_integer(&transaction, "SELECT arrived_us FROM parts WHERE id = $1",
                                WITH(as_uuid(parts.items[i].id)));
        arrived_us = MAX_OF(arrived_us, time_us);
    }
    Rows rows = transaction_query(
        &transaction, "SELECT path FROM dropped_columns WHERE table_id = $1 AND dropped_us > $2",
        WITH(as_integer(table_id), as_integer(arrived_us)));
    const char **items = NULL;
    size_t count = 0;
    size_t capacity = 0;
    while (rows_next(&rows)) {
        items = arena_grow(arena, items, &capacity, count + 1, sizeof *items);
        items[count++] = arena_string(arena, rows_text(&rows));
    }
    *paths = (PathList){items, count};
    return transaction_end(&transaction);
}

Status catalog_forget_parts(Catalog *catalog, const Lease *lease, const Uuid *ids, size_t count,
                            Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    lease_require(&transaction, lease);
    for (size_t i = 0; i < count; i++) {
        if (!transaction_run(
                &transaction,
                "DELETE FROM parts WHERE id = $1 AND retired_for <> 'loss' RETURNING 1",
                WITH(as_uuid(ids[i])))) {
            transaction_fail(&transaction, STATUS_CONFLICT,
                             "part %s has been changed by another worker", uuid_text(ids[i]).text);
        }
    }
    return transaction_end(&transaction);
}

static void revive(Transaction *transaction, int64_t table_id, int64_t revision, const Part *part,
                   int64_t missed_deletion_us) {
    if (!transaction_run(
            transaction,
            "UPDATE parts SET added_in = $2, retired_in = NULL, retired_us = NULL, "
            "retired_for = NULL, missed_deletion_us = 0 WHERE id = $1 AND retired_for = 'loss' AND "
            "missed_deletion_us = $3 RETURNING 1",
            WITH(as_uuid(part->id), as_integer(revision), as_integer(missed_deletion_us)))) {
        transaction_fail(transaction, STATUS_CONFLICT,
                         "part %s has been adopted, or has missed a deletion, meanwhile",
                         part->path);
    }
    for (size_t i = 0; i < part->source_count; i++) {
        const SourceRange *source = &part->sources[i];
        outcome_add(transaction, table_id,
                    &(LedgerOutcome){.incarnation = source->incarnation,
                                     .partition = source->partition,
                                     .lost_rows = -source->count});
    }
}

Status catalog_adopt_parts(Catalog *catalog, const Swap *swap, int64_t missed_deletion_us,
                           Error *error) {
    Transaction transaction = commit_begin(catalog, "adoption", error);
    lease_require(&transaction, swap->lease);
    fields_require_current(&transaction, swap->table_id, swap->schema);
    int64_t revision = revision_raise(&transaction, swap->table_id);
    for (size_t i = 0; i < swap->inputs.count; i++) {
        revive(&transaction, swap->table_id, revision, &swap->inputs.items[i], missed_deletion_us);
    }
    if (swap->outputs.count > 0) {
        swap_apply(&transaction, swap);
    }
    return commit_end(&transaction, "adoption");
}

typedef struct {
    Transaction *transaction;
    int64_t table_id;
    Arena *arena;
    Map positions; /* in `items`, by incarnation and partition */
    PartitionAccount *items;
    size_t count;
    size_t capacity;
} Accounts;

static PartitionAccount *account_of(Accounts *accounts, Uuid incarnation, int32_t partition) {
    struct {
        Uuid incarnation;
        int32_t partition;
    } key = {incarnation, partition};
    size_t *position = map_get(&accounts->positions, slice_of(&key, sizeof key));
    if (position == NULL) {
        position = arena_zeroed(accounts->arena, 1, sizeof *position);
        *position = accounts->count++;
        map_put(&accounts->positions, slice_of(&key, sizeof key), position);
        accounts->items = arena_grow(accounts->arena, accounts->items, &accounts->capacity,
                                     accounts->count, sizeof *accounts->items);
        accounts->items[*position].read =
            (LedgerSpan){.incarnation = incarnation, .partition = partition};
    }
    return &accounts->items[*position];
}

static void add_span(PartitionAccount *account, const LedgerSpan *span) {
    int64_t length = span->next_offset - span->first_offset;
    int64_t counted = span->archived + span->rejected + span->tombstones + span->undelivered;
    account->is_broken |= span->first_offset != account->read.next_offset ||
                          counted != (span->kind == LEDGER_READ ? length : 0);
    account->read.next_offset = span->next_offset;
    account->read.archived += span->archived;
    account->read.rejected += span->rejected;
    account->read.tombstones += span->tombstones;
    account->read.undelivered += span->undelivered;
    account->before_start += span->kind == LEDGER_BEFORE_START ? length : 0;
    account->missed += span->kind == LEDGER_LOST ? length : 0;
}

/* Holds one file's sources at a time. */
static void add_files(Accounts *accounts) {
    Rows rows = transaction_query(
        accounts->transaction,
        "SELECT CASE WHEN retired_in IS NULL THEN 0 ELSE 1 END, path, sources FROM parts WHERE "
        "table_id = $1 AND (retired_in IS NULL OR retired_for = 'loss') "
        "UNION ALL SELECT 2, path, sources FROM reject_files WHERE table_id = $1",
        WITH(as_integer(accounts->table_id)));
    while (rows_next(&rows)) {
        Arena arena = {0};
        int64_t kind = rows_integer(&rows);
        const char *path = rows_text(&rows);
        size_t count = 0;
        const SourceRange *sources = files_read_sources(&rows, path, &arena, &count);
        for (size_t i = 0; i < count; i++) {
            PartitionAccount *account =
                account_of(accounts, sources[i].incarnation, sources[i].partition);
            int64_t *totals[] = {&account->live_rows, &account->lost_rows,
                                 &account->reject_records};
            *totals[kind] += sources[i].count;
            account->files_next_offset = MAX_OF(account->files_next_offset, sources[i].next_offset);
        }
        arena_free(&arena);
    }
}

Status catalog_load_accounts(Catalog *catalog, int64_t table_id, Arena *arena,
                             PartitionAccountList *accounts, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Accounts all = {.transaction = &transaction, .table_id = table_id, .arena = arena};
    LedgerSpanList spans = ledger_load(&transaction, table_id, arena);
    for (size_t i = 0; i < spans.count; i++) {
        add_span(account_of(&all, spans.items[i].incarnation, spans.items[i].partition),
                 &spans.items[i]);
    }
    LedgerOutcomeList outcomes = outcomes_load(&transaction, table_id, arena);
    for (size_t i = 0; i < outcomes.count; i++) {
        account_of(&all, outcomes.items[i].incarnation, outcomes.items[i].partition)->outcome =
            outcomes.items[i];
    }
    add_files(&all);
    map_free(&all.positions);
    *accounts = (PartitionAccountList){all.items, all.count};
    return transaction_end(&transaction);
}
