/* Which type a column needs, going by the values that did not fit it. */
#pragma once

#include "jobs/plan/plan.h"

/* Sets each field's better_type from a sample of the table's _rest. Where that shows nothing of a
 * field, or cannot be read, it is the next wider type. */
void rescue_sample_judge(const PlanSources *sources, const char *table, RescuedField *fields,
                         size_t count);
