#include "jobs/maintain/rejects_vacuum.h"

#include <inttypes.h>
#include <strings.h>

#include "base/clock.h"
#include "base/fault.h"
#include "base/logging.h"
#include "base/map.h"
#include "jobs/maintain/dated_file.h"
#include "jobs/maintain/sweep.h"
#include "table/catalog/reject_removal.h"
#include "table/iceberg/publish.h"

#define REJECTS_FOLDER "_rejects"
enum { FOLDER_DEPTH = 4, FILES_PER_COMMIT = 1000 };

/* A file in storage that is old enough to go if no table lists it. */
typedef struct {
    const char *path;
    const char *final_path; /* differs for an unfinished upload */
    uint64_t size_bytes;
} OldFile;

typedef struct {
    Sweep sweep;
    const char *project;
    int64_t cutoff_us;
    Arena arena;
    TableList tables;
    RejectFileList *expired; /* for each table */
    RejectFileList in_hand;  /* those that are being deleted */
    OldFile *orphans;
    size_t orphan_count;
    size_t orphan_capacity;
} Plan;

static Status consider(void *context, const StoreEntry *entry, Error *error) {
    Plan *plan = context;
    DatedFile file;
    if (dated_file_parse(entry, FOLDER_DEPTH, &file) && file.written_us <= plan->cutoff_us) {
        plan->orphans = arena_grow(&plan->arena, plan->orphans, &plan->orphan_capacity,
                                   plan->orphan_count + 1, sizeof *plan->orphans);
        plan->orphans[plan->orphan_count++] =
            (OldFile){arena_string(&plan->arena, entry->path),
                      arena_copy(&plan->arena, slice_of(entry->path, file.final_path_size)),
                      entry->size_bytes};
    }
    return sweep_continue(&plan->sweep, error);
}

static Status plan_table(Plan *plan, size_t position, Map *listed, Error *error) {
    const ArchiveContext *context = plan->sweep.context;
    const Table *table = &plan->tables.items[position];
    RejectFileList files;
    /* A catalog that is older than its storage would take listed files for orphans. */
    if (iceberg_check_storage(context->store, context->catalog, table, error) != STATUS_OK) {
        return error->status = error->status == STATUS_USAGE ? STATUS_CORRUPT : error->status;
    }
    if (catalog_load_reject_files(context->catalog, table->id, &plan->arena, &files, error) !=
        STATUS_OK) {
        return error->status;
    }
    RejectFile *expired = arena_zeroed(&plan->arena, files.count, sizeof *expired);
    bool is_own = strcasecmp(table->definition.project, plan->project) == 0;
    size_t count = 0;
    for (size_t i = 0; i < files.count; i++) {
        map_put(listed, slice_of_string(files.items[i].path), plan);
        if (is_own && files.items[i].created_us <= plan->cutoff_us) {
            expired[count++] = files.items[i];
        }
    }
    plan->expired[position] = (RejectFileList){expired, count};
    return sweep_continue(&plan->sweep, error);
}

/* Storage is listed before the catalog is read, so a file committed meanwhile is no orphan. */
static Status make_plan(Plan *plan, Error *error) {
    const ArchiveContext *context = plan->sweep.context;
    if (store_list(context->store, REJECTS_FOLDER, consider, plan, error) != STATUS_OK ||
        catalog_list_tables(context->catalog, NULL, &plan->arena, &plan->tables, error) !=
            STATUS_OK) {
        return error->status;
    }
    plan->expired = arena_zeroed(&plan->arena, plan->tables.count, sizeof *plan->expired);
    Map listed = {0};
    Status status = STATUS_OK;
    for (size_t i = 0; i < plan->tables.count && status == STATUS_OK; i++) {
        status = plan_table(plan, i, &listed, error);
    }
    size_t count = 0;
    for (size_t i = 0; i < plan->orphan_count; i++) {
        if (map_get(&listed, slice_of_string(plan->orphans[i].path)) == NULL) {
            plan->orphans[count++] = plan->orphans[i];
        }
    }
    plan->orphan_count = count;
    map_free(&listed);
    return status;
}

static Status report_files(const Plan *plan, RejectFileList files, Error *error) {
    Status status = STATUS_OK;
    for (size_t i = 0; i < files.count && status == STATUS_OK; i++) {
        status = sweep_report(&plan->sweep, FINDING_REJECTS, files.items[i].path,
                              files.items[i].file.size_bytes, error);
    }
    return status;
}

static Status print_plan(const Plan *plan, Error *error) {
    Status status = STATUS_OK;
    for (size_t i = 0; i < plan->tables.count && status == STATUS_OK; i++) {
        status = report_files(plan, plan->expired[i], error);
    }
    for (size_t i = 0; i < plan->orphan_count && status == STATUS_OK; i++) {
        status = sweep_report(&plan->sweep, FINDING_ORPHAN, plan->orphans[i].path,
                              plan->orphans[i].size_bytes, error);
    }
    return status;
}

static Status remove_entries(Plan *plan, const Table *table, RejectFileList files, Error *error) {
    for (size_t done = 0; done < files.count; done += FILES_PER_COMMIT) {
        RejectFileList batch = {files.items + done,
                                MIN_OF(files.count - done, (size_t)FILES_PER_COMMIT)};
        int64_t record_count = 0;
        if (sweep_continue(&plan->sweep, error) != STATUS_OK ||
            catalog_remove_reject_files(plan->sweep.context->catalog, table->id, &plan->sweep.lease,
                                        batch, &record_count, error) != STATUS_OK) {
            return error->status;
        }
        logging_audit("vacuum",
                      "removed %" PRId64 " reject%s from table \"%s\", made from %s to %s",
                      record_count, record_count == 1 ? "" : "s", table->definition.name,
                      instant_text(batch.items[0].created_us).text,
                      instant_text(batch.items[batch.count - 1].created_us).text);
    }
    return STATUS_OK;
}

static Status note_deleted(void *context, size_t position, Error *error) {
    const Plan *plan = context;
    const RejectFile *file = &plan->in_hand.items[position];
    logging_audit("vacuum", "deleted the reject file %s", file->path);
    return report_files(plan, (RejectFileList){file, 1}, error);
}

static Status clear_table(Plan *plan, const Table *table, RejectFileList files, Error *error) {
    const ArchiveContext *context = plan->sweep.context;
    const char *name = table->definition.name;
    if (remove_entries(plan, table, files, error) != STATUS_OK ||
        fault_check("vacuum.rejects.removed", name, error) != STATUS_OK ||
        iceberg_publish(context->store, context->catalog, table, error) != STATUS_OK ||
        fault_check("vacuum.rejects.published", name, error) != STATUS_OK) {
        /* The files of a table that was dropped meanwhile are orphans for the next run. */
        return error->status == STATUS_NOT_FOUND ? STATUS_OK : error->status;
    }
    const char **paths = (const char **)arena_zeroed(&plan->arena, files.count, sizeof *paths);
    for (size_t i = 0; i < files.count; i++) {
        paths[i] = files.items[i].path;
    }
    plan->in_hand = files;
    return sweep_delete(&plan->sweep, paths, files.count, note_deleted, error);
}

static Status clear_orphan(Plan *plan, const OldFile *file, Error *error) {
    bool is_listed = false;
    if (catalog_disown_reject_path(plan->sweep.context->catalog, &plan->sweep.lease,
                                   file->final_path, &is_listed, error) != STATUS_OK) {
        return error->status;
    }
    if (is_listed && strcmp(file->path, file->final_path) == 0) {
        return STATUS_OK;
    }
    if (sweep_delete(&plan->sweep, &file->path, 1, NULL, error) != STATUS_OK) {
        return error->status;
    }
    logging_audit("vacuum", "deleted the reject file %s, which no table listed", file->path);
    return sweep_report(&plan->sweep, FINDING_ORPHAN, file->path, file->size_bytes, error);
}

static Status apply_plan(Plan *plan, Error *error) {
    Status status = STATUS_OK;
    for (size_t i = 0; i < plan->tables.count && status == STATUS_OK; i++) {
        /* Published metadata may still name an orphan that an interrupted run has left. */
        if (plan->expired[i].count > 0 || plan->orphan_count > 0) {
            status = clear_table(plan, &plan->tables.items[i], plan->expired[i], error);
        }
    }
    for (size_t i = 0; i < plan->orphan_count && status == STATUS_OK; i++) {
        status = clear_orphan(plan, &plan->orphans[i], error);
    }
    return status;
}

Status rejects_vacuum(const ArchiveContext *context, const char *project, int64_t max_age_us,
                      const VacuumRun *run, Error *error) {
    Plan plan = {.project = project, .cutoff_us = clock_wall_us() - max_age_us};
    if (sweep_begin(&plan.sweep, context, run, "vacuum.rejects", error) != STATUS_OK) {
        return error->status;
    }
    Status status = make_plan(&plan, error);
    if (status == STATUS_OK) {
        status = run->is_dry_run ? print_plan(&plan, error) : apply_plan(&plan, error);
    }
    sweep_end(&plan.sweep);
    arena_free(&plan.arena);
    return status;
}
