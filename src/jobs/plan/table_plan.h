/* One table's part of a plan. Both functions need `table->definition`. */
#pragma once

#include "jobs/plan/plan.h"

/* What its topic's traffic would make of it. */
void table_plan_expect(TablePlan *table, const Traffic *traffic);
/* Replaces those figures with what its newest parts show, as far as it has any. */
MUST_CHECK Status table_plan_measure(TablePlan *table, const PlanSources *sources,
                                     const Table *stored, Arena *arena, Error *error);
