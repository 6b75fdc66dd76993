#include "jobs/archive/replay.h"

#include "base/logging.h"
#include "jobs/archive/replay_round.h"
#include "table/iceberg/publish.h"

enum { MAX_CONFLICTS_WITHOUT_PROGRESS = 100 };

typedef struct {
    const ArchiveContext *context;
    const Table *table;
    bool is_dry_run;
    ArchiveProgress progress;
    ReplayTotals *totals;
    Map settled; /* the ids of the reject files that need no more looking at */
    size_t damaged_count;
} Run;

static bool is_settled(const Run *run, const RejectFile *file) {
    return map_get(&run->settled, slice_of(&file->id, sizeof file->id)) != NULL;
}

/* A file that the catalog has forgotten meanwhile is not damaged, but vacuumed. */
static Status pass_over(Run *run, const RejectFile *file, const Error *cause, Error *error) {
    Arena arena = {0};
    RejectFileList files = {0};
    Status status =
        catalog_load_reject_files(run->context->catalog, run->table->id, &arena, &files, error);
    bool is_listed = false;
    for (size_t i = 0; i < files.count && status == STATUS_OK; i++) {
        is_listed |= uuid_equal(files.items[i].id, file->id);
    }
    arena_free(&arena);
    if (status != STATUS_OK) {
        return status;
    }
    if (!is_listed) {
        return error_set(error, STATUS_CONFLICT, "%s has been removed by another worker",
                         file->path);
    }
    logging_write_error(LOG_LEVEL_ERROR, "replay", cause);
    map_put(&run->settled, slice_of(&file->id, sizeof file->id), run);
    run->damaged_count++;
    return STATUS_OK;
}

static Status add_file(Run *run, ReplayRound *round, const RejectFile *file, Error *error) {
    bool is_unreadable = false;
    Status status = replay_round_add(round, file, &is_unreadable, error);
    if (!is_unreadable) {
        return status;
    }
    Error cause = *error;
    return pass_over(run, file, &cause, error);
}

static Status report(const Run *run, RejectFileList files, size_t next, Error *error) {
    if (run->progress.report == NULL) {
        return STATUS_OK;
    }
    int64_t done = 0;
    int64_t total = 0;
    for (size_t i = 0; i < files.count; i++) {
        done += i < next ? files.items[i].record_count : 0;
        total += files.items[i].record_count;
    }
    return run->progress.report(run->progress.context, done, total)
               ? STATUS_OK
               : error_set(error, STATUS_CANCELLED,
                           "interrupted; what was not replayed is still a reject");
}

static Status run_round(Run *run, RejectFileList files, size_t *next, Error *error) {
    ReplayRound *round = NULL;
    Status status = replay_round_begin(run->context, run->table, run->is_dry_run, &round, error);
    for (; status == STATUS_OK && *next < files.count; ++*next) {
        const RejectFile *file = &files.items[*next];
        if (is_settled(run, file)) {
            continue;
        }
        if (!replay_round_has_room(round, file)) {
            break;
        }
        status = report(run, files, *next, error);
        if (status == STATUS_OK) {
            status = add_file(run, round, file, error);
        }
    }
    if (status == STATUS_OK) {
        status = replay_round_commit(round, &run->settled, run->totals, error);
    }
    replay_round_free(round);
    return status;
}

static Status attempt(Run *run, Error *error) {
    Arena arena = {0};
    RejectFileList files = {0};
    Status status =
        catalog_load_reject_files(run->context->catalog, run->table->id, &arena, &files, error);
    for (size_t next = 0; status == STATUS_OK && next < files.count;) {
        status = run_round(run, files, &next, error);
    }
    arena_free(&arena);
    return status;
}

static Status attempt_until_done(Run *run, Error *error) {
    Status status = STATUS_CONFLICT;
    for (int conflicts = 0;
         status == STATUS_CONFLICT && conflicts < MAX_CONFLICTS_WITHOUT_PROGRESS;) {
        size_t settled_before = run->settled.count;
        status = attempt(run, error);
        conflicts = run->settled.count == settled_before ? conflicts + 1 : 0;
    }
    if (status == STATUS_OK && run->damaged_count > 0) {
        return error_set(error, STATUS_CORRUPT, "reject files that could not be read: %zu",
                         run->damaged_count);
    }
    return status;
}

Status replay_rejects(const ArchiveContext *context, const Table *table, bool is_dry_run,
                      ArchiveProgress progress, ReplayTotals *totals, Error *error) {
    *totals = (ReplayTotals){0};
    Run run = {.context = context,
               .table = table,
               .is_dry_run = is_dry_run,
               .progress = progress,
               .totals = totals};
    if (iceberg_check_storage(context->store, context->catalog, table, error) != STATUS_OK) {
        return error->status;
    }
    Status status = attempt_until_done(&run, error);
    map_free(&run.settled);
    /* Also when nothing was committed: an earlier replay may have been killed before this. */
    Error unpublished;
    if (!is_dry_run &&
        iceberg_publish(context->store, context->catalog, table, &unpublished) != STATUS_OK &&
        status == STATUS_OK) {
        *error = unpublished;
        return error_hint(error, "what was replayed is committed, and the next run publishes it");
    }
    return status == STATUS_OK || status == STATUS_CANCELLED
               ? status
               : error_prefix(error, "cannot replay every reject of table \"%s\"",
                              table->definition.name);
}
