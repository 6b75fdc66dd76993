/* References go before bytes: a part's entry or reservation is gone from the catalog before its
 * first file is, so whatever an interruption leaves is an orphan for the next run. */
#include <stdlib.h>

#include "base/fault.h"
#include "jobs/maintain/deletion.h"
#include "jobs/maintain/drop.h"
#include "jobs/maintain/inventory.h"
#include "jobs/maintain/vacuum_plan.h"
#include "table/iceberg/publish.h"

enum { PARTS_PER_COMMIT = 500 };

static const Action deletion = {"delete", "deleted"};

static Finding finding_of(FindingKind kind, const Leftover *leftover) {
    return (Finding){kind, leftover->path, leftover->size_bytes, NULL};
}

typedef struct {
    VacuumJob *job;
    FindingKind kind;
    const Leftover *items;
    size_t count;
    const char *detail;
} Removal;

static Status go_on(void *removal, Error *error) {
    return vacuum_job_go_on(((Removal *)removal)->job, error);
}

static Status report_deleted(void *context, size_t position, Error *error) {
    const Removal *removal = context;
    Finding finding = finding_of(removal->kind, &removal->items[position]);
    if (!removal->job->run->is_dry_run &&
        fault_check("vacuum.deleted", finding.path, error) != STATUS_OK) {
        return error->status;
    }
    return vacuum_job_report(removal->job, finding, deletion, removal->detail, error);
}

static Status delete_and_report(Removal removal, Deleter *deleter, Error *error) {
    const char **paths = (const char **)memory_zeroed(removal.count + 1, sizeof *paths);
    for (size_t i = 0; i < removal.count; i++) {
        paths[i] = removal.items[i].path;
    }
    const VacuumJob *job = removal.job;
    Status status = deletion_run((Deletion){job->store, job->run->is_dry_run ? NULL : deleter,
                                            go_on, report_deleted, &removal},
                                 paths, removal.count, error);
    free((void *)paths);
    return status;
}

static Status forget(VacuumJob *job, const Leftover *parts, size_t count, Error *error) {
    if (job->run->is_dry_run) {
        return STATUS_OK;
    }
    Uuid ids[PARTS_PER_COMMIT];
    for (size_t i = 0; i < count; i++) {
        ids[i] = parts[i].id;
    }
    if (catalog_forget_parts(job->catalog, job->lease, ids, count, error) != STATUS_OK) {
        return error->status;
    }
    return fault_check("vacuum.released", parts[0].path, error);
}

static Status delete_retired(VacuumPlan *plan, int64_t oldest_revision, Error *error) {
    VacuumJob *job = plan->at.job;
    Leftover *parts = plan->retired.items;
    size_t count = 0;
    Status status = STATUS_OK;
    for (size_t i = 0; i < plan->retired.count && status == STATUS_OK; i++) {
        if (parts[i].retired_in <= oldest_revision) {
            parts[count++] = parts[i];
        } else {
            status = vacuum_job_report_kept(job, finding_of(FINDING_RETIRED, &parts[i]),
                                            "a snapshot lists it; lower the table's "
                                            "snapshots.max_age or max_count to free it sooner",
                                            error);
        }
    }
    for (size_t i = 0; i < count && status == STATUS_OK; i += PARTS_PER_COMMIT) {
        Removal removal = {job, FINDING_RETIRED, parts + i,
                           MIN_OF(count - i, (size_t)PARTS_PER_COMMIT), NULL};
        status = forget(job, removal.items, removal.count, error);
        if (status == STATUS_OK) {
            status = delete_and_report(removal, part_folders_delete, error);
        }
    }
    return status;
}

/* Compare-and-set: STATUS_END if its writer has committed after all. */
static Status cancel(VacuumJob *job, const Leftover *reserved, Error *error) {
    if (job->run->is_dry_run) {
        return STATUS_OK;
    }
    if (catalog_renew_lease(job->catalog, job->lease, VACUUM_LEASE_US, error) != STATUS_OK) {
        return error->status;
    }
    Status status = catalog_cancel_reservation(job->catalog, reserved->reservation_id, error);
    if (status == STATUS_OK) {
        return fault_check("vacuum.cancelled", reserved->path, error);
    }
    return status == STATUS_CONFLICT ? STATUS_END : status;
}

static Status delete_abandoned(VacuumPlan *plan, Error *error) {
    VacuumJob *job = plan->at.job;
    Status cancelled = STATUS_OK;
    for (size_t i = 0; i < plan->abandoned.count; i++) {
        const Leftover *reserved = &plan->abandoned.items[i];
        if (i == 0 || !uuid_equal(reserved->reservation_id, reserved[-1].reservation_id)) {
            cancelled = cancel(job, reserved, error);
        }
        if (cancelled != STATUS_OK && cancelled != STATUS_END) {
            return cancelled;
        }
        if (cancelled == STATUS_END || reserved->path == NULL) {
            continue;
        }
        Deleter *deleter = strncmp(reserved->path, "_rejects/", strlen("_rejects/")) == 0
                               ? store_delete_many
                               : part_folders_delete;
        Removal removal = {job, FINDING_ORPHAN, reserved, 1, "reserved and never committed"};
        if (delete_and_report(removal, deleter, error) != STATUS_OK) {
            return error->status;
        }
    }
    return STATUS_OK;
}

/* The catalog is asked again just before each request. */
static Status delete_orphans(VacuumPlan *plan, Error *error) {
    VacuumJob *job = plan->at.job;
    Leftover *orphans = plan->orphans.items;
    Removal removal = {job, FINDING_ORPHAN, orphans, 0, NULL};
    Status status = STATUS_OK;
    for (size_t i = 0; i < plan->orphans.count && status == STATUS_OK; i++) {
        bool is_known = false;
        status = catalog_knows_path(job->catalog, orphans[i].id, orphans[i].path, &is_known, error);
        if (!is_known) {
            orphans[removal.count++] = orphans[i];
        }
        if (status == STATUS_OK &&
            (i + 1 == plan->orphans.count ||
             removal.count == store_traits(job->store).deletes_per_request)) {
            status = delete_and_report(removal, part_folders_delete, error);
            removal.count = 0;
        }
    }
    return status;
}

/* Someone may have put the data back since the plan was made. */
static Status delete_remains(VacuumPlan *plan, Error *error) {
    VacuumJob *job = plan->at.job;
    for (size_t i = 0; i < plan->remains.count; i++) {
        const Leftover *remains = &plan->remains.items[i];
        PartRecord record;
        PartCondition now;
        if (catalog_find_part(job->catalog, remains->id, &plan->at.arena, &record, error) !=
                STATUS_OK ||
            part_examine(job->store, &record.part, &now, error) != STATUS_OK ||
            (now.files[PART_FILE_DATA] != FILE_SOUND &&
             delete_and_report(
                 (Removal){job, FINDING_ORPHAN, remains, 1, "the remains of a lost part"},
                 part_folders_delete, error) != STATUS_OK)) {
            return error->status;
        }
    }
    return STATUS_OK;
}

static Status delete_strays(VacuumPlan *plan, Error *error) {
    Removal removal = {plan->at.job, FINDING_ORPHAN, plan->strays.items, plan->strays.count, NULL};
    return delete_and_report(removal, store_delete_many, error);
}

static Status report_kept(const VacuumPlan *plan, Error *error) {
    Status status = STATUS_OK;
    for (size_t i = 0; i < plan->kept_count && status == STATUS_OK; i++) {
        status = vacuum_job_report_kept(plan->at.job, plan->kept[i], plan->kept[i].action, error);
    }
    return status;
}

/* Publishing lets old snapshots expire, and takes lost parts out of the current one. */
static Status publish(VacuumPlan *plan, int64_t *oldest_revision, Error *error) {
    VacuumJob *job = plan->at.job;
    const Table *table = plan->at.table;
    Error fault;
    bool is_damaged = iceberg_verify(job->store, job->catalog, table, &fault) == STATUS_CORRUPT;
    Status status =
        job->run->is_dry_run
            ? iceberg_forecast_oldest_revision(job->store, job->catalog, table,
                                               plan->damages.count > 0, oldest_revision, error)
            : (is_damaged ? iceberg_mend : iceberg_publish)(job->store, job->catalog, table, error);
    if (status == STATUS_OK && !job->run->is_dry_run) {
        status = iceberg_oldest_revision(job->catalog, table, oldest_revision, error);
    }
    if (status != STATUS_OK || !is_damaged) {
        return status;
    }
    Finding finding = {.kind = FINDING_INCOMPLETE,
                       .path = arena_format(&plan->at.arena, "%s/%s/metadata",
                                            table->definition.project, table->definition.name)};
    return vacuum_job_report(job, finding, (Action){"publish again", "published again"},
                             fault.message, error);
}

static Status add_size(void *size_bytes, const StoreEntry *entry, Error *error) {
    (void)error;
    *(uint64_t *)size_bytes += entry->size_bytes;
    return STATUS_OK;
}

/* The topic may have been put to another use since, so only a person removes it. */
static Status finish_drop(VacuumPlan *plan, Error *error) {
    VacuumJob *job = plan->at.job;
    const TableDefinition *table = &plan->at.table->definition;
    Finding finding = {.kind = FINDING_ORPHAN,
                       .path = arena_format(&plan->at.arena, "%s/%s", table->project, table->name)};
    ArchiveContext context = {.store = job->store, .catalog = job->catalog};
    DropPlan drop;
    Status status =
        drop_plan(job->catalog, table->project, table->name, &plan->at.arena, &drop, error);
    if (status != STATUS_OK || drop.table_id != 0) {
        return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    }
    drop.table.removes_topic = false;
    if (store_list(job->store, finding.path, add_size, &finding.size_bytes, error) != STATUS_OK) {
        return error->status;
    }
    if (!job->run->is_dry_run &&
        (vacuum_job_stream(job, &context.stream, error) != STATUS_OK ||
         drop_apply(&context, &drop, (Cancellation){job->run->is_cancelled, job->run->context},
                    error) != STATUS_OK)) {
        return error->status;
    }
    return vacuum_job_report(job, finding, deletion,
                             "what an interrupted drop has left, but for its topic", error);
}

/* Nothing is deleted unless every repair has been made, since one may need a retired part. */
Status vacuum_plan_apply(VacuumPlan *plan, size_t *lost_count, Error *error) {
    if (plan->has_unfinished_drop) {
        return finish_drop(plan, error);
    }
    if (plan->is_dropped) {
        return delete_orphans(plan, error) == STATUS_OK ? delete_strays(plan, error)
                                                        : error->status;
    }
    int64_t oldest_revision = 0;
    if (repair_apply(&plan->at, &plan->damages, lost_count, error) != STATUS_OK ||
        publish(plan, &oldest_revision, error) != STATUS_OK ||
        report_kept(plan, error) != STATUS_OK ||
        delete_retired(plan, oldest_revision, error) != STATUS_OK ||
        delete_abandoned(plan, error) != STATUS_OK || delete_orphans(plan, error) != STATUS_OK ||
        delete_remains(plan, error) != STATUS_OK) {
        return error->status;
    }
    return delete_strays(plan, error);
}
