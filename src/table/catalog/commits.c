/* Reservations, and the commits that redeem them. */
#include "base/fault.h"
#include "table/catalog/steps.h"

Status catalog_reserve(Catalog *catalog, const Reservation *reservation, Schema *schema,
                       Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    int64_t now_us = transaction_now_us(&transaction);
    if (!transaction_run(
            &transaction,
            "INSERT INTO reservations SELECT $1, id, $3 FROM tables WHERE id = $2 RETURNING 1",
            WITH(as_uuid(reservation->id), as_integer(reservation->table_id),
                 as_integer(now_us)))) {
        transaction_fail(&transaction, STATUS_NOT_FOUND, "the table no longer exists");
    }
    for (size_t i = 0; i < reservation->path_count; i++) {
        transaction_run(&transaction, "INSERT INTO reserved_paths VALUES ($1, $2)",
                        WITH(as_uuid(reservation->id), as_text(reservation->paths[i])));
    }
    if (schema == NULL) {
        return transaction_end(&transaction);
    }
    Schema registered = schema_copy(schema);
    fields_register(&transaction, reservation->table_id, &registered);
    if (transaction_end(&transaction) == STATUS_OK) {
        fields_adopt_ids(schema, &registered);
    }
    schema_free(&registered);
    return transaction.status;
}

static void remove_reservation(Transaction *transaction, Uuid id) {
    if (!transaction_run(transaction, "DELETE FROM reservations WHERE id = $1 RETURNING 1",
                         WITH(as_uuid(id)))) {
        transaction_fail(transaction, STATUS_CONFLICT, "reservation %s no longer stands",
                         uuid_text(id).text);
    }
}

Status catalog_cancel_reservation(Catalog *catalog, Uuid reservation_id, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    remove_reservation(&transaction, reservation_id);
    return transaction_end(&transaction);
}

/* A vacuum may have deleted any file that was not protected all the while. */
static void require_reserved(Transaction *transaction, Uuid reservation_id, const char *path) {
    if (!transaction_run(transaction,
                         "SELECT 1 FROM reserved_paths WHERE reservation_id = $1 AND path = $2",
                         WITH(as_uuid(reservation_id), as_text(path)))) {
        transaction_fail(transaction, STATUS_CONFLICT, "the reservation of %s no longer stands",
                         path);
    }
}

static Status pass_fault_point(const char *point, const char *kind, Error *error) {
    int code = fault_point(point, kind);
    return code == 0 ? STATUS_OK
                     : error_from_errno(error, code, "cannot commit a %s to the catalog", kind);
}

/* The fault point comes first, so that a worker paused there holds no lock. */
static Transaction begin_commit(Catalog *catalog, const char *kind, Error *error) {
    Status status = pass_fault_point("catalog.commit", kind, error);
    return status == STATUS_OK ? transaction_begin(catalog, TRANSACTION_WRITE, error)
                               : (Transaction){catalog, error, status};
}

static Status end_commit(Transaction *transaction, const char *kind) {
    return transaction_end(transaction) == STATUS_OK
               ? pass_fault_point("catalog.commit.reply", kind, transaction->error)
               : transaction->status;
}

/* Ends the reservation, makes `parts` live, and returns the commit's number. */
static int64_t redeem(Transaction *transaction, Uuid reservation_id, int64_t table_id,
                      PartList parts) {
    for (size_t i = 0; i < parts.count; i++) {
        require_reserved(transaction, reservation_id, parts.items[i].path);
    }
    remove_reservation(transaction, reservation_id);
    int64_t number = transaction_integer(
        transaction,
        "UPDATE tables SET last_commit = last_commit + 1 WHERE id = $1 RETURNING last_commit",
        WITH(as_integer(table_id)));
    files_add_parts(transaction, table_id, number, parts);
    return number;
}

Status catalog_commit_flush(Catalog *catalog, const FlushCommit *commit, Error *error) {
    Transaction transaction = begin_commit(catalog, "flush", error);
    for (size_t i = 0; i < commit->reject_file_count; i++) {
        require_reserved(&transaction, commit->reservation_id, commit->reject_files[i].path);
    }
    int64_t number = redeem(&transaction, commit->reservation_id, commit->table_id, commit->parts);
    if (commit->schema != NULL) {
        fields_require_current(&transaction, commit->table_id, commit->schema);
    }
    ledger_append(&transaction, commit->table_id, number,
                  (LedgerSpanList){commit->spans, commit->span_count});
    files_add_rejects(&transaction, commit->table_id, number,
                      (RejectFileList){commit->reject_files, commit->reject_file_count});
    rescues_add(&transaction, commit->table_id,
                (RescueCountList){commit->rescues, commit->rescue_count});
    return end_commit(&transaction, "flush");
}

#define LIVE_PART "WHERE id = $1 AND table_id = $2 AND retired_us IS NULL"

static void fail_as_retired(Transaction *transaction, const Part *part) {
    transaction_fail(transaction, STATUS_CONFLICT, "part %s has been retired by another worker",
                     part->path);
}

static void retire_parts(Transaction *transaction, int64_t table_id, int64_t commit_number,
                         PartList parts) {
    int64_t now_us = transaction_now_us(transaction);
    for (size_t i = 0; i < parts.count; i++) {
        if (!transaction_run(transaction,
                             "UPDATE parts SET retired_in = $3, retired_us = $4 " LIVE_PART
                             " RETURNING 1",
                             WITH(as_uuid(parts.items[i].id), as_integer(table_id),
                                  as_integer(commit_number), as_integer(now_us)))) {
            fail_as_retired(transaction, &parts.items[i]);
        }
    }
}

Status catalog_commit_retype(Catalog *catalog, const RetypeCommit *commit, Error *error) {
    Transaction transaction = begin_commit(catalog, "retype", error);
    Parameter table_id = as_integer(commit->table_id);
    int64_t live_count = transaction_integer(
        &transaction, "SELECT count(*) FROM parts WHERE table_id = $1 AND retired_us IS NULL",
        WITH(table_id));
    if ((size_t)live_count != commit->inputs.count + commit->kept.count) {
        transaction_fail(&transaction, STATUS_CONFLICT,
                         "the table's parts have been changed by another worker");
    }
    int64_t number =
        redeem(&transaction, commit->reservation_id, commit->table_id, commit->outputs);
    retire_parts(&transaction, commit->table_id, number, commit->inputs);
    for (size_t i = 0; i < commit->kept.count; i++) {
        if (!transaction_run(&transaction, "SELECT 1 FROM parts " LIVE_PART,
                             WITH(as_uuid(commit->kept.items[i].id), table_id))) {
            fail_as_retired(&transaction, &commit->kept.items[i]);
        }
    }
    if (!transaction_run(
            &transaction,
            "UPDATE fields SET id = $3, type = $4 WHERE table_id = $1 AND id = $2 RETURNING 1",
            WITH(table_id, as_integer(commit->old_field_id), as_integer(commit->new_field_id),
                 as_text(column_type_name(commit->new_type))))) {
        transaction_fail(&transaction, STATUS_CONFLICT,
                         "the column has been changed by another worker");
    }
    return end_commit(&transaction, "retype");
}
