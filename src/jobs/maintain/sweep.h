/* What the log and rejects vacuums share: a lease, and deleting files and reporting them. */
#pragma once

#include "jobs/archive/archiver.h"
#include "jobs/maintain/finding.h"
#include "table/catalog/leases.h"

/* The first member of a vacuum's own state. */
typedef struct {
    const ArchiveContext *context;
    const VacuumRun *run;
    Lease lease; /* a dry run has none */
} Sweep;

/* STATUS_CONFLICT while another has the lease. */
MUST_CHECK Status sweep_begin(Sweep *sweep, const ArchiveContext *context, const VacuumRun *run,
                              const char *lease_name, Error *error);
/* STATUS_CANCELLED if asked to stop, and STATUS_CONFLICT if the lease was lost during a stall. */
MUST_CHECK Status sweep_continue(Sweep *sweep, Error *error);
/* `note`, which may be NULL, is told of each file that has gone. */
MUST_CHECK Status sweep_delete(Sweep *sweep, const char *const *paths, size_t count,
                               Status (*note)(void *sweep, size_t position, Error *error),
                               Error *error);
/* Of a file that has been deleted, or in a dry run would be. */
MUST_CHECK Status sweep_report(const Sweep *sweep, FindingKind kind, const char *path,
                               uint64_t size_bytes, Error *error);
void sweep_end(Sweep *sweep);
