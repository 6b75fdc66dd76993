#include "jobs/maintain/log_vacuum.h"

#include <stdlib.h>

#include "base/instant.h"
#include "base/units.h"
#include "jobs/maintain/dated_file.h"
#include "jobs/maintain/log_file.h"
#include "jobs/maintain/sweep.h"

typedef struct {
    Sweep sweep;
    int64_t cutoff_us;
    Arena arena;
    StoreEntry *files;
    size_t count;
    size_t capacity;
    struct {
        size_t count;
        uint64_t size_bytes;
        int64_t first_us;
        int64_t last_us;
    } deleted;
} Plan;

static Status consider(void *context, const StoreEntry *entry, Error *error) {
    Plan *plan = context;
    DatedFile file;
    if (dated_file_parse(entry, 2, &file) && file.written_us <= plan->cutoff_us) {
        plan->files =
            arena_grow(&plan->arena, plan->files, &plan->capacity, plan->count + 1, sizeof *entry);
        plan->files[plan->count++] = (StoreEntry){.path = arena_string(&plan->arena, entry->path),
                                                  .size_bytes = entry->size_bytes,
                                                  .modified_us = file.written_us};
    }
    return sweep_continue(&plan->sweep, error);
}

static int compare_ages(const void *a, const void *b) {
    const StoreEntry *first = a;
    const StoreEntry *second = b;
    return first->modified_us != second->modified_us
               ? (first->modified_us > second->modified_us ? 1 : -1)
               : strcmp(first->path, second->path);
}

static Status print_plan(const Plan *plan, Error *error) {
    Status status = STATUS_OK;
    for (size_t i = 0; i < plan->count && status == STATUS_OK; i++) {
        status = sweep_report(&plan->sweep, FINDING_LOG, plan->files[i].path,
                              plan->files[i].size_bytes, error);
    }
    return status;
}

static Status note_deleted(void *context, size_t position, Error *error) {
    Plan *plan = context;
    const StoreEntry *file = &plan->files[position];
    if (plan->deleted.count++ == 0) {
        plan->deleted.first_us = file->modified_us;
    }
    plan->deleted.last_us = file->modified_us;
    plan->deleted.size_bytes += file->size_bytes;
    return sweep_report(&plan->sweep, FINDING_LOG, file->path, file->size_bytes, error);
}

/* The oldest go first, so that one audit line can say what has gone. */
static Status apply_plan(Plan *plan, Error *error) {
    const char **paths = (const char **)arena_zeroed(&plan->arena, plan->count, sizeof *paths);
    for (size_t i = 0; i < plan->count; i++) {
        paths[i] = plan->files[i].path;
    }
    Status status = sweep_delete(&plan->sweep, paths, plan->count, note_deleted, error);
    size_t count = plan->deleted.count;
    if (count > 0) {
        logging_audit(
            "vacuum", "deleted %zu log file%s (%s), written from %s to %s", count,
            count == 1 ? "" : "s", units_size_text((int64_t)plan->deleted.size_bytes).text,
            instant_text(plan->deleted.first_us).text, instant_text(plan->deleted.last_us).text);
    }
    return status;
}

Status log_vacuum(const ArchiveContext *context, int64_t max_age_us, const VacuumRun *run,
                  Error *error) {
    Plan plan = {.cutoff_us = clock_wall_us() - max_age_us};
    if (sweep_begin(&plan.sweep, context, run, "vacuum.logs", error) != STATUS_OK) {
        return error->status;
    }
    Status status = store_list(context->store, LOG_FOLDER, consider, &plan, error);
    if (status == STATUS_OK && plan.count > 0) {
        qsort(plan.files, plan.count, sizeof *plan.files, compare_ages);
        status = run->is_dry_run ? print_plan(&plan, error) : apply_plan(&plan, error);
    }
    sweep_end(&plan.sweep);
    arena_free(&plan.arena);
    return status;
}
