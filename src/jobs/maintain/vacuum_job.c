#include "jobs/maintain/vacuum_job.h"

#include <stdlib.h>

#include "base/logging.h"

Status vacuum_job_go_on(VacuumJob *job, Error *error) {
    const VacuumRun *run = job->run;
    if (run->is_cancelled != NULL && run->is_cancelled(run->context)) {
        return error_set(error, STATUS_CANCELLED, "the vacuum was interrupted");
    }
    return job->lease == NULL ? STATUS_OK : catalog_keep_lease(job->catalog, job->lease, error);
}

Status vacuum_job_stream(VacuumJob *job, Stream **stream, Error *error) {
    Status status = job->stream != NULL ? STATUS_OK
                                        : job->options.open_stream(job->options.stream_context,
                                                                   &job->stream, error);
    *stream = job->stream;
    return status;
}

Status vacuum_job_report(VacuumJob *job, Finding finding, Action action, const char *detail,
                         Error *error) {
    bool is_dry_run = job->run->is_dry_run;
    char *text = string_format("%s%s%s%s", is_dry_run ? "would " : "",
                               is_dry_run ? action.planned : action.done,
                               detail == NULL ? "" : ": ", detail == NULL ? "" : detail);
    if (!is_dry_run) {
        logging_audit("vacuum", "%s %s: %s", finding_kind_name(finding.kind), finding.path, text);
    }
    finding.action = text;
    Status status = job->run->visit(job->run->context, &finding, error);
    free(text);
    return status;
}

Status vacuum_job_report_kept(VacuumJob *job, Finding finding, const char *reason, Error *error) {
    char *text = string_format("kept: %s", reason);
    finding.action = text;
    Status status = job->run->visit(job->run->context, &finding, error);
    free(text);
    return status;
}
