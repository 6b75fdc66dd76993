#include "table/catalog/replays.h"

#include "table/catalog/steps.h"

/* Returns how many records the stage holds. */
static int64_t add_stage(Transaction *transaction, const FlushCommit *stage) {
    int64_t record_count = 0;
    for (size_t i = 0; i < stage->reject_file_count; i++) {
        reservation_require_path(transaction, stage->reservation_id, stage->reject_files[i].path);
        record_count += stage->reject_files[i].record_count;
    }
    for (size_t i = 0; i < stage->parts.count; i++) {
        record_count += stage->parts.items[i].row_count;
    }
    Swap swap = {.table_id = stage->table_id,
                 .reason = SWAP_REPLAY,
                 .reservation_id = stage->reservation_id,
                 .schema = stage->schema,
                 .outputs = stage->parts};
    int64_t revision = swap_apply(transaction, &swap);
    files_add_rejects(transaction, stage->table_id, revision,
                      (RejectFileList){stage->reject_files, stage->reject_file_count});
    rescues_add(transaction, stage->table_id,
                (RescueCountList){stage->rescues, stage->rescue_count});
    return record_count;
}

Status catalog_commit_replay(Catalog *catalog, const ReplayCommit *commit, Error *error) {
    const char *kind = swap_reason_names[SWAP_REPLAY];
    Transaction transaction = commit_begin(catalog, kind, error);
    int64_t balance = 0;
    for (size_t i = 0; i < commit->inputs.count; i++) {
        const RejectFile *input = &commit->inputs.items[i];
        if (!transaction_run(&transaction,
                             "DELETE FROM reject_files WHERE id = $1 AND table_id = $2 RETURNING 1",
                             WITH(as_uuid(input->id), as_integer(commit->table_id)))) {
            transaction_fail(&transaction, STATUS_CONFLICT,
                             "%s has been replayed or removed by another worker", input->path);
        }
        balance += input->record_count;
    }
    for (size_t i = 0; i < commit->stage_count; i++) {
        balance -= add_stage(&transaction, &commit->stages[i]);
    }
    publication_note_changed_rejects(&transaction, commit->table_id);
    if (balance != 0) {
        transaction_fail(&transaction, STATUS_INVALID,
                         "the replay does not account for each of its rejects");
    }
    return commit_end(&transaction, kind);
}
