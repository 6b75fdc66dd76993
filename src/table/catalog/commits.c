/* Reservations, and the commits that redeem them. */
#include "base/fault.h"
#include "table/catalog/steps.h"

static void reserve_paths(Transaction *transaction, const Reservation *reservation) {
    for (size_t i = 0; i < reservation->path_count; i++) {
        if (!transaction_run(transaction,
                             "INSERT INTO reserved_paths SELECT id, $2 FROM reservations WHERE id "
                             "= $1 RETURNING 1",
                             WITH(as_uuid(reservation->id), as_text(reservation->paths[i])))) {
            transaction_fail(transaction, STATUS_CONFLICT, "reservation %s no longer stands",
                             uuid_text(reservation->id).text);
        }
    }
}

Status catalog_extend_reservation(Catalog *catalog, const Reservation *reservation, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    reserve_paths(&transaction, reservation);
    return transaction_end(&transaction);
}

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
    reserve_paths(&transaction, reservation);
    if (schema == NULL) {
        return transaction_end(&transaction);
    }
    Schema registered = schema_copy(schema);
    if (fields_register(&transaction, reservation->table_id, &registered)) {
        revision_raise(&transaction, reservation->table_id);
    }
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
void reservation_require_path(Transaction *transaction, Uuid reservation_id, const char *path) {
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
                     : error_from_errno(error, code, "cannot commit the %s to the catalog", kind);
}

/* The fault point comes first, so that a worker paused there holds no lock. */
Transaction commit_begin(Catalog *catalog, const char *kind, Error *error) {
    Status status = pass_fault_point("catalog.commit", kind, error);
    return status == STATUS_OK
               ? transaction_begin(catalog, TRANSACTION_WRITE, error)
               : (Transaction){.catalog = catalog, .error = error, .status = status};
}

Status commit_end(Transaction *transaction, const char *kind) {
    return transaction_end(transaction) == STATUS_OK
               ? pass_fault_point("catalog.commit.reply", kind, transaction->error)
               : transaction->status;
}

void reservation_redeem(Transaction *transaction, Uuid reservation_id, PartList parts) {
    for (size_t i = 0; i < parts.count; i++) {
        reservation_require_path(transaction, reservation_id, parts.items[i].path);
    }
    remove_reservation(transaction, reservation_id);
}

Status catalog_commit_flush(Catalog *catalog, const FlushCommit *commit, Error *error) {
    Transaction transaction = commit_begin(catalog, "flush", error);
    for (size_t i = 0; i < commit->reject_file_count; i++) {
        reservation_require_path(&transaction, commit->reservation_id,
                                 commit->reject_files[i].path);
    }
    reservation_redeem(&transaction, commit->reservation_id, commit->parts);
    int64_t revision = revision_raise(&transaction, commit->table_id);
    files_add_parts(&transaction, commit->table_id, revision, commit->parts);
    if (commit->schema != NULL) {
        fields_require_current(&transaction, commit->table_id, commit->schema);
    }
    ledger_append(&transaction, commit->table_id, revision,
                  (LedgerSpanList){commit->spans, commit->span_count});
    files_add_rejects(&transaction, commit->table_id, revision,
                      (RejectFileList){commit->reject_files, commit->reject_file_count});
    rescues_add(&transaction, commit->table_id,
                (RescueCountList){commit->rescues, commit->rescue_count});
    return commit_end(&transaction, "flush");
}
