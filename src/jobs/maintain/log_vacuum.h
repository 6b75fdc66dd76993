/* The log vacuum: deletes the files under _logs/ that were written at least `max_age_us` ago. */
#pragma once

#include "jobs/archive/archiver.h"
#include "jobs/maintain/finding.h"

/* Needs no stream. STATUS_CONFLICT while another runs. */
MUST_CHECK Status log_vacuum(const ArchiveContext *context, int64_t max_age_us,
                             const VacuumRun *run, Error *error);
