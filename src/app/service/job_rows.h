/* The rows that say what a flush, a merge or a vacuum has done. */
#pragma once

#include "app/service/cell.h"
#include "jobs/maintain/finding.h"
#include "jobs/maintain/merge.h"

extern const Columns archived_columns, merge_step_columns, vacuum_finding_columns;

MUST_CHECK Status archived_row_put(const Table *table, const ArchiveTotals *totals, RowSink sink,
                                   Error *error);
MUST_CHECK Status merge_step_row_put(const MergeStep *step, bool is_dry_run, RowSink sink,
                                     Error *error);
MUST_CHECK Status vacuum_finding_row_put(Store *store, const Finding *finding, RowSink sink,
                                         Error *error);
