/* The three vacuums as the settings have them, for the command and for the schedules. */
#pragma once

#include "config/settings.h"
#include "jobs/maintain/partition_vacuum.h"

/* As users name them: "partitions", "logs" and "rejects". */
extern const char *const vacuum_kind_names[SCHEDULE_COUNT];

/* Runs one vacuum. Unless it is a dry run, is cancelled or finds another running (STATUS_CONFLICT),
 * its result is kept in the catalog. `options` are the partition vacuum's. `run->visit` may be
 * NULL. */
MUST_CHECK Status vacuums_run(const ArchiveContext *context, const Settings *settings,
                              ScheduleKind kind, PartitionVacuumOptions options,
                              const VacuumRun *run, Error *error);
