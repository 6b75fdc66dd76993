#include "jobs/maintain/partition_vacuum.h"

#include <stdlib.h>

#include "base/fault.h"
#include "base/logging.h"
#include "jobs/maintain/unfinished_uploads.h"
#include "jobs/maintain/vacuum_plan.h"

/* A run stops if it would give up more than this many parts of a table, and over a tenth. */
enum { MAX_LOSSES = 10 };

static Status check_losses(const VacuumPlan *plan, Error *error) {
    size_t count = 0;
    for (size_t i = 0; i < plan->damages.count; i++) {
        count += plan->damages.items[i].method == REPAIR_GIVE_UP;
    }
    if (count <= MAX_LOSSES || count * 10 <= plan->live_count || plan->at.job->options.is_forced) {
        return STATUS_OK;
    }
    error_set(error, STATUS_CORRUPT, "%zu of its %zu parts are damaged and cannot be repaired",
              count, plan->live_count);
    return error_hint(error, "check that all of the storage is mounted, or copy them back; \"varve "
                             "verify\" lists them, and --force gives them up");
}

static Status note_any(void *has_files, const StoreEntry *entry, Error *error) {
    (void)entry;
    (void)error;
    *(bool *)has_files = true;
    return STATUS_END;
}

/* A table's folder may be a disk of its own. */
static Status check_mounted(const VacuumPlan *plan, Arena *arena, Error *error) {
    const VacuumJob *job = plan->at.job;
    const Table *table = plan->at.table;
    const char *folder =
        arena_format(arena, "%s/%s", table->definition.project, table->definition.name);
    bool has_files = false;
    TableTotals totals = {0};
    if (store_list(job->store, folder, note_any, &has_files, error) != STATUS_OK ||
        (!has_files && catalog_load_totals(job->catalog, table->id, &totals, error) != STATUS_OK)) {
        return error->status;
    }
    if (totals.part_count == 0 || job->options.is_forced) {
        return STATUS_OK;
    }
    error_set(error, STATUS_CORRUPT, "it has parts, but %s is empty",
              store_locate(job->store, folder, arena));
    return error_hint(error, "check that its disk is mounted; if the folder was deleted, --force "
                             "repairs what it can and gives up the rest");
}

static Status blame(const VacuumPlan *plan, const char *consequence, Error *error) {
    return error->status == STATUS_CANCELLED
               ? STATUS_CANCELLED
               : error_prefix(error, "cannot vacuum table \"%s\"%s",
                              plan->at.table->definition.name, consequence);
}

static Status make_plans(VacuumPlan *plans, size_t count, Arena *arena, Error *error) {
    for (size_t i = 0; i < count; i++) {
        if (check_mounted(&plans[i], arena, error) != STATUS_OK ||
            vacuum_plan_make(&plans[i], error) != STATUS_OK ||
            check_losses(&plans[i], error) != STATUS_OK) {
            return blame(&plans[i], ", so nothing was changed", error);
        }
    }
    return fault_check("vacuum.planned", NULL, error);
}

/* One table's failure does not hold up the others. The last is the result, and the rest are logged.
 */
static Status apply_plans(const VacuumJob *job, VacuumPlan *plans, size_t count, Error *error) {
    size_t lost_count = 0;
    Status status = STATUS_OK;
    for (size_t i = 0; i < count && status != STATUS_CANCELLED; i++) {
        Error failure = {0};
        if (vacuum_plan_apply(&plans[i], &lost_count, &failure) == STATUS_OK) {
            continue;
        }
        if (status != STATUS_OK) {
            logging_write_error(LOG_LEVEL_ERROR, "vacuum", error);
        }
        *error = failure;
        status = blame(&plans[i], "", error);
    }
    if (status != STATUS_OK || lost_count == 0) {
        return status;
    }
    const char *verb = lost_count == 1 ? "was" : "were";
    error_set(error, STATUS_CORRUPT, "%zu part%s could not be repaired, and %s marked lost",
              lost_count, lost_count == 1 ? "" : "s", job->run->is_dry_run ? "would be" : verb);
    return error_hint(
        error, "copy a lost part's folder back from a backup, and the next vacuum adopts it");
}

static Status run_job(VacuumJob *job, Error *error) {
    Arena arena = {0};
    TableList tables = {0};
    TableList former = {0};
    Status status = catalog_list_tables(job->catalog, NULL, &arena, &tables, error);
    if (status == STATUS_OK) {
        status = catalog_list_former_tables(job->catalog, &arena, &former, error);
    }
    size_t count = tables.count + former.count;
    VacuumPlan *plans = arena_zeroed(&arena, count, sizeof *plans);
    for (size_t i = 0; i < count; i++) {
        plans[i].is_dropped = i >= tables.count;
        plans[i].at = (VacuumTable){.job = job,
                                    .table = plans[i].is_dropped ? &former.items[i - tables.count]
                                                                 : &tables.items[i]};
    }
    if (status == STATUS_OK) {
        status = make_plans(plans, count, &arena, error);
    }
    if (status == STATUS_OK) {
        status = apply_plans(job, plans, count, error);
    }
    if (status == STATUS_OK) {
        status = unfinished_uploads_remove(job, tables, former, error);
    }
    for (size_t i = 0; i < count; i++) {
        vacuum_plan_free(&plans[i]);
    }
    arena_free(&arena);
    return status;
}

Status partition_vacuum(const ArchiveContext *context, PartitionVacuumOptions options,
                        const VacuumRun *run, Error *error) {
    VacuumJob job = {.store = context->store,
                     .catalog = context->catalog,
                     .stream = context->stream,
                     .registry = context->registry,
                     .memory_bytes = context->memory_bytes,
                     .options = options,
                     .run = run,
                     .due_us = clock_wall_us() - options.grace_us};
    if (run->is_dry_run) {
        return run_job(&job, error);
    }
    Lease lease;
    if (catalog_take_lease(job.catalog, "vacuum.partitions", VACUUM_LEASE_US, &lease, error) !=
        STATUS_OK) {
        return error_prefix(error, "cannot start the partition vacuum");
    }
    job.lease = &lease;
    Status status = run_job(&job, error);
    catalog_release_lease_or_warn(job.catalog, &lease, "vacuum");
    return status;
}
