/* What became of each offset, and of the values that did not fit their columns. */
#include <inttypes.h>

#include "table/catalog/steps.h"

/* As stored. */
static const char *const kind_names[] = {
    [LEDGER_READ] = "read",
    [LEDGER_BEFORE_START] = "before_start",
    [LEDGER_LOST] = "lost",
};

#define SPAN_COLUMNS                                                                               \
    "incarnation, partition_id, first_offset, next_offset, kind, archived, rejected, tombstones, " \
    "undelivered"

static LedgerKind read_kind(Rows *rows) {
    const char *name = rows_text(rows);
    for (size_t kind = 0; kind < COUNT_OF(kind_names); kind++) {
        if (strcmp(name, kind_names[kind]) == 0) {
            return (LedgerKind)kind;
        }
    }
    transaction_fail(rows->transaction, STATUS_CORRUPT, "the catalog's ledger is damaged");
    return LEDGER_LOST;
}

static void read_span(Rows *rows, LedgerSpan *span) {
    span->incarnation = rows_uuid(rows);
    span->partition = (int32_t)rows_integer(rows);
    span->first_offset = rows_integer(rows);
    span->next_offset = rows_integer(rows);
    span->kind = read_kind(rows);
    span->archived = rows_integer(rows);
    span->rejected = rows_integer(rows);
    span->tombstones = rows_integer(rows);
    span->undelivered = rows_integer(rows);
}

/* An empty span at 0 if the partition has none. */
static LedgerSpan last_span(Transaction *transaction, int64_t table_id, Uuid incarnation,
                            int32_t partition) {
    LedgerSpan span = {0};
    Rows rows = transaction_query(
        transaction,
        "SELECT " SPAN_COLUMNS " FROM ledger WHERE table_id = $1 AND incarnation = $2 AND "
        "partition_id = $3 ORDER BY first_offset DESC LIMIT 1",
        WITH(as_integer(table_id), as_uuid(incarnation), as_integer(partition)));
    if (rows_next(&rows)) {
        read_span(&rows, &span);
    }
    return span;
}

static bool adds_up(const LedgerSpan *span) {
    int64_t length = span->next_offset - span->first_offset;
    int64_t counted = span->archived + span->rejected + span->tombstones + span->undelivered;
    return length >= 0 && counted == (span->kind == LEDGER_READ ? length : 0);
}

static void append_span(Transaction *transaction, int64_t table_id, int64_t revision,
                        const LedgerSpan *span) {
    LedgerSpan last = last_span(transaction, table_id, span->incarnation, span->partition);
    if (!adds_up(span)) {
        transaction_fail(transaction, STATUS_INVALID,
                         "the account of offsets %" PRId64 " to %" PRId64 " of partition %" PRId32
                         " does not add up",
                         span->first_offset, span->next_offset, span->partition);
    } else if (last.next_offset != span->first_offset) {
        transaction_fail(transaction, STATUS_CONFLICT,
                         "partition %" PRId32 " is archived up to offset %" PRId64 ", not %" PRId64,
                         span->partition, last.next_offset, span->first_offset);
    } else if (span->next_offset > span->first_offset) {
        /* Taking the last span's first offset joins the two. */
        int64_t first_offset = last.kind == span->kind ? last.first_offset : span->first_offset;
        transaction_run(
            transaction,
            "INSERT INTO ledger (" SPAN_COLUMNS
            ", table_id, added_in) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) "
            "ON CONFLICT (table_id, incarnation, partition_id, first_offset) DO UPDATE SET "
            "next_offset = $4, archived = ledger.archived + $6, "
            "rejected = ledger.rejected + $7, tombstones = ledger.tombstones + $8, undelivered = "
            "ledger.undelivered + $9",
            WITH(as_uuid(span->incarnation), as_integer(span->partition), as_integer(first_offset),
                 as_integer(span->next_offset), as_text(kind_names[span->kind]),
                 as_integer(span->archived), as_integer(span->rejected),
                 as_integer(span->tombstones), as_integer(span->undelivered), as_integer(table_id),
                 as_integer(revision)));
    }
}

void ledger_append(Transaction *transaction, int64_t table_id, int64_t revision,
                   LedgerSpanList spans) {
    for (size_t i = 0; i < spans.count; i++) {
        append_span(transaction, table_id, revision, &spans.items[i]);
    }
}

Status catalog_load_positions(Catalog *catalog, int64_t table_id, Uuid incarnation,
                              int32_t partition_count, int64_t *offsets, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    for (int32_t partition = 0; partition < partition_count; partition++) {
        offsets[partition] = last_span(&transaction, table_id, incarnation, partition).next_offset;
    }
    return transaction_end(&transaction);
}

LedgerSpanList ledger_load(Transaction *transaction, int64_t table_id, Arena *arena) {
    Rows rows = transaction_query(transaction,
                                  "SELECT " SPAN_COLUMNS " FROM ledger WHERE table_id = $1 "
                                  "ORDER BY min(added_in) OVER (PARTITION BY incarnation), "
                                  "incarnation, partition_id, first_offset",
                                  WITH(as_integer(table_id)));
    LedgerSpan *items = NULL;
    size_t count = 0;
    size_t capacity = 0;
    while (rows_next(&rows)) {
        items = arena_grow(arena, items, &capacity, count + 1, sizeof *items);
        read_span(&rows, &items[count++]);
    }
    return (LedgerSpanList){items, count};
}

Status catalog_load_ledger(Catalog *catalog, int64_t table_id, Arena *arena, LedgerSpanList *spans,
                           Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    *spans = ledger_load(&transaction, table_id, arena);
    return transaction_end(&transaction);
}

/* Returns whether the table has a count for the path. */
static bool raise_rescue_count(Transaction *transaction, int64_t table_id, RescueCount rescue) {
    return transaction_run(
        transaction,
        "UPDATE rescues SET value_count = value_count + $3 WHERE table_id = $1 AND "
        "substr(path, 1, 256) = substr($2, 1, 256) AND path = $2 RETURNING 1",
        WITH(as_integer(table_id), as_text(rescue.path), as_integer(rescue.count)));
}

void rescues_add(Transaction *transaction, int64_t table_id, RescueCountList rescues) {
    if (rescues.count == 0) {
        return;
    }
    int64_t path_count =
        transaction_integer(transaction, "SELECT count(*) FROM rescues WHERE table_id = $1",
                            WITH(as_integer(table_id)));
    for (size_t i = 0; i < rescues.count; i++) {
        RescueCount rescue = rescues.items[i];
        bool is_counted = raise_rescue_count(transaction, table_id, rescue);
        if (!is_counted && path_count++ >= RESCUE_MAX_PATHS) {
            rescue.path = RESCUE_OTHER_PATHS;
            is_counted = raise_rescue_count(transaction, table_id, rescue);
        }
        if (!is_counted) {
            transaction_run(
                transaction, "INSERT INTO rescues VALUES ($1, $2, $3)",
                WITH(as_integer(table_id), as_text(rescue.path), as_integer(rescue.count)));
        }
    }
}

Status catalog_load_rescues(Catalog *catalog, int64_t table_id, Arena *arena,
                            RescueCountList *rescues, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(
        &transaction,
        "SELECT path, value_count FROM rescues WHERE table_id = $1 ORDER BY value_count DESC, path",
        WITH(as_integer(table_id)));
    RescueCount *items = NULL;
    size_t count = 0;
    size_t capacity = 0;
    while (rows_next(&rows)) {
        items = arena_grow(arena, items, &capacity, count + 1, sizeof *items);
        items[count].path = arena_string(arena, rows_text(&rows));
        items[count++].count = rows_integer(&rows);
    }
    *rescues = (RescueCountList){items, count};
    return transaction_end(&transaction);
}
