#include "jobs/maintain/sweep.h"

#include "base/clock.h"
#include "jobs/maintain/deletion.h"

#define LEASE_US (10 * US_PER_MINUTE)

Status sweep_begin(Sweep *sweep, const ArchiveContext *context, const VacuumRun *run,
                   const char *lease_name, Error *error) {
    *sweep = (Sweep){.context = context, .run = run};
    return run->is_dry_run
               ? STATUS_OK
               : catalog_take_lease(context->catalog, lease_name, LEASE_US, &sweep->lease, error);
}

Status sweep_continue(Sweep *sweep, Error *error) {
    const VacuumRun *run = sweep->run;
    if (run->is_cancelled != NULL && run->is_cancelled(run->context)) {
        return error_set(error, STATUS_CANCELLED, "the vacuum was interrupted");
    }
    return run->is_dry_run ? STATUS_OK
                           : catalog_keep_lease(sweep->context->catalog, &sweep->lease, error);
}

static Status go_on(void *sweep, Error *error) {
    return sweep_continue(sweep, error);
}

Status sweep_delete(Sweep *sweep, const char *const *paths, size_t count,
                    Status (*note)(void *sweep, size_t position, Error *error), Error *error) {
    return deletion_run((Deletion){sweep->context->store, store_delete_many, go_on, note, sweep},
                        paths, count, error);
}

Status sweep_report(const Sweep *sweep, FindingKind kind, const char *path, uint64_t size_bytes,
                    Error *error) {
    Finding finding = {kind, path, size_bytes, sweep->run->is_dry_run ? "would delete" : "deleted"};
    return sweep->run->visit(sweep->run->context, &finding, error);
}

void sweep_end(Sweep *sweep) {
    if (!sweep->run->is_dry_run) {
        catalog_release_lease_or_warn(sweep->context->catalog, &sweep->lease, "vacuum");
    }
}
