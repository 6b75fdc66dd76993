/* For the partition vacuum's own files: one run, and the table that it is at. */
#pragma once

#include "jobs/maintain/partition_vacuum.h"
#include "table/catalog/upkeep.h"

typedef struct {
    Store *store;
    Catalog *catalog;
    Stream *stream; /* NULL until it is needed */
    SchemaRegistry *registry;
    size_t memory_bytes;
    PartitionVacuumOptions options;
    const VacuumRun *run;
    Lease *lease;   /* NULL in a dry run, which writes nothing */
    int64_t due_us; /* what has not changed since then is past the grace period */
} VacuumJob;

#define VACUUM_LEASE_US (10 * US_PER_MINUTE)

/* Between steps: STATUS_CANCELLED if asked to stop, STATUS_CONFLICT if the lease is lost. */
MUST_CHECK Status vacuum_job_go_on(VacuumJob *job, Error *error);
MUST_CHECK Status vacuum_job_stream(VacuumJob *job, Stream **stream, Error *error);

/* The words for a change before it is made and after: "delete" and "deleted". */
typedef struct {
    const char *planned;
    const char *done;
} Action;

/* Reports a change, and audits one that was made. `detail` may be NULL. */
MUST_CHECK Status vacuum_job_report(VacuumJob *job, Finding finding, Action action,
                                    const char *detail, Error *error);
/* Reports what is left as it is. */
MUST_CHECK Status vacuum_job_report_kept(VacuumJob *job, Finding finding, const char *reason,
                                         Error *error);

typedef struct {
    VacuumJob *job;
    const Table *table;
    Schema schema;
    Arena arena; /* lasts as long as the run */
} VacuumTable;
