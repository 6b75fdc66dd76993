/* Flush, merge and vacuum. They can be cancelled anywhere, and a merge or vacuum that fails still
 * says what it had done. */
#include "app/http/api_handlers.h"
#include "app/service/job_rows.h"
#include "app/service/publishing.h"
#include "app/service/vacuums.h"
#include "base/logging.h"
#include "table/catalog/job_runs.h"

enum { MAX_LISTED = 10000 };

typedef struct {
    ApiCall *call;
    ArchiveContext context;
    bool is_dry_run;
    RowSink sink;
    int64_t count;
    int64_t size_bytes;
} Job;

/* The jobs audit what they change; this adds who wanted it. */
static void audit_request(const ApiCall *call, const char *verb, const char *object) {
    const char *token = call->caller.token_name;
    logging_audit("http", "%s asked to %s %s",
                  token != NULL ? arena_format(call->arena, "token \"%s\"", token) : "a client",
                  verb, object);
}

static bool is_cancelled(void *job) {
    return api_is_cancelled(((Job *)job)->call);
}

static bool goes_on(void *call, int64_t records_done, int64_t records_total) {
    (void)records_done;
    (void)records_total;
    return !api_is_cancelled(call);
}

Status api_post_flush(ApiCall *call, Error *error) {
    ArchiveContext context;
    Table table;
    ArchiveTotals totals;
    if (api_table(call, &context, &table, error) != STATUS_OK ||
        archiver_flush(call->service->archiver, context.catalog, &table,
                       (ArchiveProgress){goes_on, call}, &totals, error) != STATUS_OK) {
        return error->status;
    }
    return archived_row_put(&table, &totals, answer_members(&call->answer, archived_columns),
                            error);
}

static void begin_list(Job *job, const char *name, Columns columns) {
    Answer *answer = &job->call->answer;
    answer->outlasts_failure = true;
    answer->max_rows = MAX_LISTED;
    answer_add(answer, "dry_run", cell_bool(job->is_dry_run));
    job->sink = answer_list(answer, name, columns);
}

/* A list that is full does not stop the job. */
static Status despite_full_list(Status status) {
    return status == STATUS_END ? STATUS_OK : status;
}

static Status put_step(void *context, const MergeStep *step, Error *error) {
    const Job *job = context;
    return despite_full_list(merge_step_row_put(step, job->is_dry_run, job->sink, error));
}

Status api_post_merge(ApiCall *call, Error *error) {
    Job job = {.call = call};
    Table table;
    bool is_for_all_days = false;
    if (api_bool(call, "all", &is_for_all_days, error) != STATUS_OK ||
        api_bool(call, "dry_run", &job.is_dry_run, error) != STATUS_OK ||
        api_table(call, &job.context, &table, error) != STATUS_OK) {
        return error->status;
    }
    if (!job.is_dry_run) {
        audit_request(call, "merge table", table.definition.name);
    }
    begin_list(&job, "steps", merge_step_columns);
    MergeRun run = {.pace = is_for_all_days ? MERGE_ALL_DAYS : MERGE_PAST_DAYS,
                    .is_dry_run = job.is_dry_run,
                    .visit = put_step,
                    .is_cancelled = is_cancelled,
                    .context = &job};
    Status status = merge_table(&job.context, &table, &run, error);
    return answer_end_list(&call->answer,
                           job.is_dry_run ? status
                                          : publish_after_job(&job.context, &table, status, error));
}

static Status put_finding(void *context, const Finding *finding, Error *error) {
    Job *job = context;
    job->count++;
    job->size_bytes += (int64_t)finding->size_bytes;
    return despite_full_list(vacuum_finding_row_put(job->context.store, finding, job->sink, error));
}

Status api_post_vacuum(ApiCall *call, Error *error) {
    const Settings *settings = call->service->settings;
    Job job = {.call = call};
    size_t chosen = SCHEDULE_COUNT;
    PartitionVacuumOptions options = {.grace_us = settings->partition_vacuum_grace_us};
    if (api_choice(call, "kind", vacuum_kind_names, SCHEDULE_COUNT, &chosen, error) != STATUS_OK ||
        api_bool(call, "dry_run", &job.is_dry_run, error) != STATUS_OK ||
        api_bool(call, "checksums", &options.checks_checksums, error) != STATUS_OK ||
        api_context(call, &job.context, error) != STATUS_OK) {
        return error->status;
    }
    if (!job.is_dry_run) {
        audit_request(call, "vacuum",
                      chosen < SCHEDULE_COUNT ? vacuum_kind_names[chosen]
                                              : "partitions, logs and rejects");
    }
    begin_list(&job, "findings", vacuum_finding_columns);
    VacuumRun run = {.is_dry_run = job.is_dry_run,
                     .visit = put_finding,
                     .is_cancelled = is_cancelled,
                     .context = &job};
    Status status = STATUS_OK;
    for (ScheduleKind kind = 0; kind < SCHEDULE_COUNT && status == STATUS_OK; kind++) {
        if (chosen == SCHEDULE_COUNT || chosen == kind) {
            status = vacuums_run(&job.context, settings, kind, options, &run, error);
        }
    }
    answer_add(&call->answer, "count", cell_integer(job.count));
    answer_add(&call->answer, "bytes", cell_size(job.size_bytes));
    return answer_end_list(&call->answer, status);
}

Status api_get_vacuum_runs(ApiCall *call, Error *error) {
    static const char *const names[] = {"job", "started", "finished", "outcome", "result"};
    ArchiveContext context;
    JobRunList runs;
    if (api_context(call, &context, error) != STATUS_OK ||
        catalog_load_runs(context.catalog, call->arena, &runs, error) != STATUS_OK) {
        return error->status;
    }
    RowSink sink = answer_list(&call->answer, "runs", (Columns){names, COUNT_OF(names)});
    Status status = STATUS_OK;
    for (size_t i = 0; i < runs.count && status == STATUS_OK; i++) {
        const JobRun *run = &runs.items[i];
        Cell cells[] = {cell_string(run->job), cell_instant(run->started_us),
                        cell_instant(run->finished_us),
                        cell_string(run->has_failed ? "failed" : "ok"), cell_string(run->result)};
        status = row_sink_put(sink, cells, error);
    }
    return status;
}
