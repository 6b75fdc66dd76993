/* The rejects vacuum: deletes the reject files that are at least `max_age_us` old, if a table of
 * `project` lists them or no table does. Another project may keep its rejects for longer.
 *
 * For each table:
 *   1. the catalog drops their entries, and counts their records in the ledger
 *      (fault point vacuum.rejects.removed)
 *   2. the table is published without them (vacuum.rejects.published)
 *   3. the files are deleted
 * What an interruption leaves is an orphan, which the next run deletes. */
#pragma once

#include "jobs/archive/archiver.h"
#include "jobs/maintain/finding.h"

/* Needs no stream. STATUS_CONFLICT while another runs. */
MUST_CHECK Status rejects_vacuum(const ArchiveContext *context, const char *project,
                                 int64_t max_age_us, const VacuumRun *run, Error *error);
