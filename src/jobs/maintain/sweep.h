/* What the log and rejects vacuums share: a lease, and deleting a file and reporting it. */
#pragma once

#include "jobs/archive/archiver.h"
#include "jobs/maintain/finding.h"
#include "table/catalog/leases.h"

typedef struct {
    const ArchiveContext *context;
    const VacuumRun *run;
    Lease lease; /* a dry run has none */
    int64_t renewed_us;
} Sweep;

/* STATUS_CONFLICT while another has the lease. */
MUST_CHECK Status sweep_begin(Sweep *sweep, const ArchiveContext *context, const VacuumRun *run,
                              const char *lease_name, Error *error);
/* STATUS_CANCELLED if asked to stop, and STATUS_CONFLICT if the lease was lost during a stall. */
MUST_CHECK Status sweep_continue(Sweep *sweep, Error *error);
MUST_CHECK Status sweep_delete(Sweep *sweep, const char *path, Error *error);
/* Of a file that has been deleted, or in a dry run would be. */
MUST_CHECK Status sweep_report(const Sweep *sweep, FindingKind kind, const char *path,
                               uint64_t size_bytes, Error *error);
void sweep_end(Sweep *sweep);
