/* The rows of a plan and of its findings. What is unknown, or has no bound, is null. */
#pragma once

#include "app/service/report.h"
#include "jobs/plan/changes.h"
#include "jobs/plan/findings.h"

extern const Columns plan_columns, risk_columns;

/* A row for each topic, with its tables nested in it and the environment's totals repeated.
 * `changes` is NULL where what is live could not be seen. */
MUST_CHECK Status plan_rows_put(const Plan *plan, const ChangeSet *changes, RowSink sink,
                                Error *error);
MUST_CHECK Status risk_rows_put(const Findings *findings, RowSink sink, Error *error);

/* The sizing of `input` under the names of a plan's row, and a section "curve" with `point_count`
 * points of sizing_curve: seconds, bytes and oldest_seconds. */
Report what_if_report(const SizingInput *input, double span_seconds, size_t point_count,
                      Arena *arena);
