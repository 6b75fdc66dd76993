/* The rejects vacuum: deletes the reject files that are at least `max_age_us` old, whether a table
 * lists them or not.
 *
 * For each table, with the fault point that follows each step:
 *   1. the catalog drops their entries, and counts their records in the ledger
 * vacuum.rejects.removed
 *   2. the table is published without them vacuum.rejects.published
 *   3. the files are deleted
 * What an interruption leaves is an orphan, which the next run deletes. */
#pragma once

#include "jobs/archive/archiver.h"
#include "jobs/maintain/finding.h"

/* Needs no stream. STATUS_CONFLICT while another runs. */
MUST_CHECK Status rejects_vacuum(const ArchiveContext *context, int64_t max_age_us,
                                 const VacuumRun *run, Error *error);
