#include "table/catalog/reject_removal.h"

#include "table/catalog/steps.h"

Status catalog_remove_reject_files(Catalog *catalog, int64_t table_id, const Lease *lease,
                                   RejectFileList files, int64_t *record_count, Error *error) {
    Transaction transaction = commit_begin(catalog, "rejects", error);
    lease_require(&transaction, lease);
    revision_raise(&transaction, table_id);
    publication_note_changed_rejects(&transaction, table_id);
    *record_count = 0;
    for (size_t i = 0; i < files.count; i++) {
        const RejectFile *file = &files.items[i];
        if (!transaction_run(&transaction, "DELETE FROM reject_files WHERE id = $1 RETURNING 1",
                             WITH(as_uuid(file->id)))) {
            continue;
        }
        *record_count += file->record_count;
        for (size_t j = 0; j < file->source_count; j++) {
            const SourceRange *source = &file->sources[j];
            outcome_add(&transaction, table_id,
                        &(LedgerOutcome){.incarnation = source->incarnation,
                                         .partition = source->partition,
                                         .rejects_removed = source->count});
        }
    }
    return commit_end(&transaction, "rejects");
}

Status catalog_disown_reject_path(Catalog *catalog, const Lease *lease, const char *path,
                                  bool *is_listed, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    lease_require(&transaction, lease);
    transaction_run(&transaction,
                    "DELETE FROM reservations WHERE id IN (SELECT reservation_id FROM "
                    "reserved_paths WHERE path = $1)",
                    WITH(as_text(path)));
    *is_listed = transaction_run(&transaction, "SELECT 1 FROM reject_files WHERE path = $1",
                                 WITH(as_text(path)));
    return transaction_end(&transaction);
}
