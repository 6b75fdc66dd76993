#include "app/service/vacuums.h"

#include "app/service/storage_marker.h"
#include "base/counters.h"
#include "base/logging.h"
#include "base/units.h"
#include "jobs/maintain/log_vacuum.h"
#include "jobs/maintain/rejects_vacuum.h"
#include "table/catalog/job_runs.h"

const char *const vacuum_kind_names[SCHEDULE_COUNT] = {[SCHEDULE_PARTITION_VACUUM] = "partitions",
                                                       [SCHEDULE_LOG_VACUUM] = "logs",
                                                       [SCHEDULE_REJECTS_VACUUM] = "rejects"};

/* Stands between a vacuum and its caller, counting. */
typedef struct {
    const VacuumRun *run;
    int64_t counts[FINDING_REJECTS + 1];
} Tally;

static Status count_finding(void *context, const Finding *finding, Error *error) {
    Tally *tally = context;
    tally->counts[finding->kind]++;
    if (!tally->run->is_dry_run) {
        counter_add(COUNTER_VACUUM_FINDINGS, finding_kind_name(finding->kind), 1);
    }
    return tally->run->visit == NULL ? STATUS_OK
                                     : tally->run->visit(tally->run->context, finding, error);
}

static bool is_cancelled(void *context) {
    const VacuumRun *run = ((const Tally *)context)->run;
    return run->is_cancelled != NULL && run->is_cancelled(run->context);
}

static const char *describe(const Tally *tally, Buffer *text) {
    for (size_t kind = 0; kind < COUNT_OF(tally->counts); kind++) {
        if (tally->counts[kind] > 0) {
            buffer_append_format(text, "%s%s: %s", text->size > 0 ? ", " : "found ",
                                 finding_kind_name((FindingKind)kind),
                                 units_count_text(tally->counts[kind]).text);
        }
    }
    return text->size > 0 ? buffer_string(text) : "found nothing to do";
}

static Status run_one(const ArchiveContext *context, const Settings *settings, ScheduleKind kind,
                      PartitionVacuumOptions options, const VacuumRun *run, Error *error) {
    /* A server checked its storage when it started, which may be long ago. */
    if (storage_marker_inspect(context->store, context->catalog, error) != STATUS_OK) {
        return error->status;
    }
    switch (kind) {
    case SCHEDULE_LOG_VACUUM:
        return log_vacuum(context, settings->log_vacuum_max_age_us, run, error);
    case SCHEDULE_REJECTS_VACUUM:
        return rejects_vacuum(context, settings->project, settings->rejects_vacuum_max_age_us, run,
                              error);
    default:
        return partition_vacuum(context, options, run, error);
    }
}

Status vacuums_run(const ArchiveContext *context, const Settings *settings, ScheduleKind kind,
                   PartitionVacuumOptions options, const VacuumRun *run, Error *error) {
    Tally tally = {.run = run};
    VacuumRun counted = {.is_dry_run = run->is_dry_run,
                         .visit = count_finding,
                         .is_cancelled = is_cancelled,
                         .context = &tally};
    JobRun record = {.job = settings->schedules[kind].job, .started_us = clock_wall_us()};
    Status status = run_one(context, settings, kind, options, &counted, error);
    if (run->is_dry_run || status == STATUS_CANCELLED || status == STATUS_CONFLICT) {
        return status;
    }
    Buffer text = {0};
    record.finished_us = clock_wall_us();
    record.has_failed = status != STATUS_OK;
    record.result = record.has_failed ? error->message : describe(&tally, &text);
    Error unrecorded;
    if (catalog_record_run(context->catalog, &record, &unrecorded) != STATUS_OK) {
        logging_write_error(LOG_LEVEL_WARNING, "vacuum", &unrecorded);
    }
    buffer_free(&text);
    return status;
}
