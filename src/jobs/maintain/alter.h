/* `table alter`: what may be changed about a column, around jobs/archive/column_change.h, which has
 * the fault points. */
#pragma once

#include "jobs/archive/archiver.h"
#include "jobs/archive/column_change.h"
#include "jobs/maintain/table_lease.h"

typedef struct {
    const char *column;
    bool is_drop;
    ColumnType new_type;
    const TableDefinition *configured; /* as the configuration file has it; or NULL */
} AlterRequest;

typedef struct {
    ColumnChange change;
    const char *column; /* as the table spells it */
    ColumnType old_type;
    bool is_done_already;
    bool is_declared; /* afterwards */
} AlterPlan;

/* STATUS_USAGE for a change that is refused, and STATUS_NOT_FOUND for an unknown column. */
MUST_CHECK Status alter_plan(const ArchiveContext *context, const Table *table,
                             const AlterRequest *request, Arena *arena, AlterPlan *plan,
                             Error *error);
/* A dry run only counts. The caller publishes. */
MUST_CHECK Status alter_run(const ArchiveContext *context, const AlterPlan *plan, bool is_dry_run,
                            Cancellation cancellation, ColumnOutcome *outcome, Error *error);
