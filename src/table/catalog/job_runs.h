/* The runs of the jobs that have a schedule, and how far each schedule has been served. */
#pragma once

#include "table/catalog/catalog.h"

enum { JOB_RUNS_KEPT = 100 };

typedef struct {
    const char *job;
    int64_t started_us;
    int64_t finished_us;
    bool has_failed;
    const char *result; /* what it did, or the error */
} JobRun;

/* Every scheduled time up to `*served_us` has had its run. STATUS_NOT_FOUND for a job that no
 * server has scheduled yet. */
MUST_CHECK Status catalog_load_schedule(Catalog *catalog, const char *job, int64_t *served_us,
                                        Error *error);
MUST_CHECK Status catalog_store_schedule(Catalog *catalog, const char *job, int64_t served_us,
                                         Error *error);

/* Also serves the job's schedule up to the run's end, and forgets all but its last JOB_RUNS_KEPT
 * runs. */
MUST_CHECK Status catalog_record_run(Catalog *catalog, const JobRun *run, Error *error);

typedef struct {
    const JobRun *items;
    size_t count;
} JobRunList;

/* Of every job, the newest first. */
MUST_CHECK Status catalog_load_runs(Catalog *catalog, Arena *arena, JobRunList *runs, Error *error);
