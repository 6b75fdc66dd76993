#include "jobs/maintain/verify.h"

#include <inttypes.h>

#include "base/instant.h"
#include "base/units.h"
#include "jobs/archive/reject_file.h"
#include "table/catalog/reuses.h"
#include "table/catalog/upkeep.h"
#include "table/iceberg/publish.h"
#include "table/part/part_check.h"
#include "table/part/part_survey.h"

const char *const verdict_kind_names[] = {
    [VERDICT_OK] = "ok",         [VERDICT_MISSING] = "missing",   [VERDICT_DAMAGED] = "damaged",
    [VERDICT_LEDGER] = "ledger", [VERDICT_METADATA] = "metadata", [VERDICT_GAP] = "gap",
    [VERDICT_LOST] = "lost",
};

typedef struct {
    Store *store;
    Catalog *catalog;
    const Table *table;
    VerdictVisitor visitor;
    Schema schema;
    Arena arena;
    Buffer detail; /* of the next verdict */
    int64_t part_count;
    int64_t row_count;
    int64_t reject_file_count;
    bool has_damage;
} Verifier;

static Status give(Verifier *verifier, VerdictKind kind, const char *path, Error *error) {
    Verdict verdict = {verifier->table, kind, path, buffer_string(&verifier->detail)};
    verifier->has_damage |=
        kind == VERDICT_MISSING || kind == VERDICT_DAMAGED || kind == VERDICT_METADATA;
    Status status = verifier->visitor.visit(verifier->visitor.context, &verdict, error);
    verifier->detail.size = 0;
    return status;
}

/* A file that cannot be read is a verdict, so that the rest are still looked at. */
static Status give_failure(Verifier *verifier, VerdictKind kind, const char *path, Error *error) {
    buffer_append_string(&verifier->detail, error->message);
    /* The vacuum repairs nothing in storage that is not this catalog's. */
    if (error->status == STATUS_USAGE && error->hint[0] != '\0') {
        buffer_append_format(&verifier->detail, "; %s", error->hint);
    }
    return give(verifier, kind, path, error);
}

static Status check_part(Verifier *verifier, const Part *part, Arena *arena, VerdictKind *kind,
                         Error *error) {
    PartCondition condition;
    *kind = VERDICT_DAMAGED;
    if (part_examine(verifier->store, part, &condition, error) != STATUS_OK) {
        return error->status;
    }
    if (part_condition_count(condition, FILE_SOUND) < PART_FILE_COUNT) {
        if (part_condition_count(condition, FILE_ABSENT) == PART_FILE_COUNT) {
            *kind = VERDICT_MISSING;
        }
        return error_set(error, STATUS_CORRUPT, "%s", part_condition_text(condition, arena));
    }
    return part_check_rows(verifier->store, verifier->table, &verifier->schema, part, error);
}

static Status verify_live_part(Verifier *verifier, const Part *part, Arena *arena, Error *error) {
    VerdictKind kind = VERDICT_DAMAGED;
    Error fault;
    if (check_part(verifier, part, arena, &kind, &fault) == STATUS_OK) {
        verifier->part_count++;
        verifier->row_count += part->row_count;
        return STATUS_OK;
    }
    /* It may have been merged and vacuumed meanwhile. */
    PartRecord now;
    Status status = catalog_find_part(verifier->catalog, part->id, arena, &now, error);
    if (status != STATUS_OK || now.state != PART_LIVE) {
        return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    }
    *error = fault;
    return give_failure(verifier, kind, part->path, error);
}

static Status report_lost_part(Verifier *verifier, const Part *part, Error *error) {
    buffer_append_format(
        &verifier->detail, "rows: %s, from %s to %s", units_count_text(part->row_count).text,
        instant_text(part->min_time_us).text, instant_text(part->max_time_us).text);
    for (size_t i = 0; i < part->source_count; i++) {
        const SourceRange *source = &part->sources[i];
        buffer_append_format(&verifier->detail,
                             "; partition %" PRId32 ", offsets %" PRId64 " to %" PRId64,
                             source->partition, source->first_offset, source->next_offset - 1);
    }
    return give(verifier, VERDICT_LOST, part->path, error);
}

static Status verify_parts(Verifier *verifier, Error *error) {
    PartCursor cursor = {0};
    PartRecordList page = {0};
    Status status = STATUS_OK;
    do {
        Arena arena = {0};
        status = catalog_load_part_page(verifier->catalog, verifier->table->id, &cursor, &arena,
                                        &page, error);
        for (size_t i = 0; i < page.count && status == STATUS_OK; i++) {
            if (page.items[i].state == PART_LIVE) {
                status = verify_live_part(verifier, &page.items[i].part, &arena, error);
            } else if (page.items[i].state == PART_LOST) {
                status = report_lost_part(verifier, &page.items[i].part, error);
            }
        }
        arena_free(&arena);
    } while (status == STATUS_OK && page.count > 0);
    return status;
}

typedef struct {
    const RejectFile *file;
    int64_t count;
} RejectTally;

static Status tally_reject(void *context, const Reject *reject, Error *error) {
    RejectTally *tally = context;
    tally->count++;
    for (size_t i = 0; i < tally->file->source_count; i++) {
        const SourceRange *source = &tally->file->sources[i];
        if (source->partition == reject->partition &&
            reject->record.offset >= source->first_offset &&
            reject->record.offset < source->next_offset) {
            return STATUS_OK;
        }
    }
    return error_set(error, STATUS_CORRUPT,
                     "it holds offset %" PRId64 " of partition %" PRId32
                     ", which is outside its ranges",
                     reject->record.offset, reject->partition);
}

static Status check_reject_file(Store *store, const RejectFile *file, Error *error) {
    FileCondition condition = FILE_ABSENT;
    RejectTally tally = {file, 0};
    if (file_examine(store, file->path, file->file, &condition, error) != STATUS_OK) {
        return error->status;
    }
    if (condition != FILE_SOUND) {
        return error_set(error, STATUS_CORRUPT, "the reject file %s",
                         file_condition_text(condition));
    }
    if (reject_file_read(store, file, tally_reject, &tally, error) != STATUS_OK) {
        return error->status;
    }
    return tally.count == file->record_count
               ? STATUS_OK
               : error_set(error, STATUS_CORRUPT,
                           "it holds %" PRId64 " rejects, and the catalog says %" PRId64,
                           tally.count, file->record_count);
}

static Status verify_reject_files(Verifier *verifier, Error *error) {
    RejectFileList files = {0};
    Status status = catalog_load_reject_files(verifier->catalog, verifier->table->id,
                                              &verifier->arena, &files, error);
    for (size_t i = 0; i < files.count && status == STATUS_OK; i++) {
        const RejectFile *file = &files.items[i];
        Error fault;
        bool is_listed = false;
        if (check_reject_file(verifier->store, file, &fault) == STATUS_OK) {
            verifier->reject_file_count++;
            continue;
        }
        status = catalog_knows_path(verifier->catalog, file->id, file->path, &is_listed, error);
        if (status == STATUS_OK && is_listed) {
            *error = fault;
            status = give_failure(verifier, VERDICT_DAMAGED, file->path, error);
        }
    }
    return status;
}

static void describe_account(Buffer *out, const PartitionAccount *account) {
    const LedgerOutcome *later = &account->outcome;
    const struct {
        const char *name;
        int64_t count;
    } shares[] = {
        {"in parts", account->live_rows},
        {"in reject files", account->reject_records},
        {"tombstones", account->read.tombstones},
        {"not delivered", account->read.undelivered},
        {"before the start", account->before_start},
        {"expired", later->expired},
        {"deleted", later->deleted},
        {"rejects vacuumed", later->rejects_removed},
        {"in gaps", account->missed},
        {"in lost parts", later->lost_rows},
    };
    buffer_append_format(out, "offsets %s", units_count_text(account->read.next_offset).text);
    const char *separator = " =";
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        if (shares[i].count != 0) {
            buffer_append_format(out, "%s %s %s", separator, units_count_text(shares[i].count).text,
                                 shares[i].name);
            separator = " +";
        }
    }
}

static VerdictKind judge_account(Buffer *out, const PartitionAccount *account) {
    const LedgerOutcome *later = &account->outcome;
    int64_t rows = account->read.archived + later->replayed - later->expired - later->deleted -
                   later->lost_rows;
    int64_t rejects = account->read.rejected - later->replayed - later->rejects_removed;
    if (account->is_broken) {
        buffer_append_string(out, "the ledger does not account for each offset once");
    } else if (rows != account->live_rows) {
        buffer_append_format(out, "the ledger has %" PRId64 " rows, and the parts hold %" PRId64,
                             rows, account->live_rows);
    } else if (rejects != account->reject_records) {
        buffer_append_format(
            out, "the ledger has %" PRId64 " rejects, and the reject files hold %" PRId64, rejects,
            account->reject_records);
    } else if (later->lost_rows != account->lost_rows) {
        buffer_append_format(
            out, "the ledger has %" PRId64 " lost rows, and the lost parts held %" PRId64,
            later->lost_rows, account->lost_rows);
    } else if (account->files_next_offset > account->read.next_offset) {
        buffer_append_format(out, "a file holds offset %" PRId64 ", which is past the ledger's end",
                             account->files_next_offset - 1);
    } else {
        describe_account(out, account);
        return VERDICT_OK;
    }
    return VERDICT_LEDGER;
}

/* The incarnation matters only once the topic has been made again. */
static void name_partition(Buffer *out, const LedgerSpan *span, bool has_incarnations) {
    buffer_append_format(out, "partition %" PRId32 "%s%s: ", span->partition,
                         has_incarnations ? " of topic incarnation " : "",
                         has_incarnations ? uuid_text(span->incarnation).text : "");
}

static Status report_reuses(Verifier *verifier, bool has_incarnations, Error *error) {
    ReuseList reuses = {0};
    Status status = catalog_load_reuses(verifier->catalog, verifier->table->id, &verifier->arena,
                                        &reuses, error);
    for (size_t i = 0; i < reuses.count && status == STATUS_OK; i++) {
        const Reuse *reuse = &reuses.items[i];
        name_partition(
            &verifier->detail,
            &(LedgerSpan){.incarnation = reuse->incarnation, .partition = reuse->partition},
            has_incarnations);
        buffer_append_string(&verifier->detail, reuse_text(reuse, &verifier->arena));
        status = give(verifier, VERDICT_GAP, NULL, error);
    }
    return status;
}

static Status verify_ledger(Verifier *verifier, Error *error) {
    PartitionAccountList accounts;
    LedgerSpanList spans;
    if (catalog_load_accounts(verifier->catalog, verifier->table->id, &verifier->arena, &accounts,
                              error) != STATUS_OK ||
        catalog_load_ledger(verifier->catalog, verifier->table->id, &verifier->arena, &spans,
                            error) != STATUS_OK) {
        return error->status;
    }
    bool has_incarnations =
        spans.count > 0 &&
        !uuid_equal(spans.items[0].incarnation, spans.items[spans.count - 1].incarnation);
    Status status = report_reuses(verifier, has_incarnations, error);
    for (size_t i = 0; i < spans.count && status == STATUS_OK; i++) {
        const LedgerSpan *span = &spans.items[i];
        if (span->kind != LEDGER_LOST) {
            continue;
        }
        name_partition(&verifier->detail, span, has_incarnations);
        buffer_append_format(&verifier->detail,
                             "offsets %" PRId64 " to %" PRId64
                             " left the topic before they were archived",
                             span->first_offset, span->next_offset - 1);
        status = give(verifier, VERDICT_GAP, NULL, error);
    }
    for (size_t i = 0; i < accounts.count && status == STATUS_OK; i++) {
        name_partition(&verifier->detail, &accounts.items[i].read, has_incarnations);
        status = give(verifier, judge_account(&verifier->detail, &accounts.items[i]), NULL, error);
    }
    return status;
}

static Status verify_files(Verifier *verifier, Error *error) {
    const Table *table = verifier->table;
    if (verify_parts(verifier, error) != STATUS_OK ||
        verify_reject_files(verifier, error) != STATUS_OK) {
        return error->status;
    }
    if (iceberg_check_storage(verifier->store, verifier->catalog, table, error) != STATUS_OK ||
        iceberg_verify(verifier->store, verifier->catalog, table, error) != STATUS_OK) {
        return give_failure(verifier, VERDICT_METADATA,
                            arena_format(&verifier->arena, "%s/%s/metadata",
                                         table->definition.project, table->definition.name),
                            error);
    }
    if (verifier->has_damage) {
        return STATUS_OK;
    }
    buffer_append_format(
        &verifier->detail,
        "every checksum holds: parts %s, rows %s, reject files %s, and the metadata",
        units_count_text(verifier->part_count).text, units_count_text(verifier->row_count).text,
        units_count_text(verifier->reject_file_count).text);
    return give(verifier, VERDICT_OK, NULL, error);
}

Status verify_table(Store *store, Catalog *catalog, const Table *table, VerdictVisitor visitor,
                    Error *error) {
    Verifier verifier = {.store = store, .catalog = catalog, .table = table, .visitor = visitor};
    Status status = catalog_load_schema(catalog, table->id, &verifier.schema, error);
    if (status == STATUS_OK) {
        status = verify_files(&verifier, error);
    }
    if (status == STATUS_OK) {
        status = verify_ledger(&verifier, error);
    }
    schema_free(&verifier.schema);
    buffer_free(&verifier.detail);
    arena_free(&verifier.arena);
    return status;
}
