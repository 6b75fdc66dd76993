/* Plans as people read them. */
#pragma once

#include "app/service/observation.h"
#include "base/buffer.h"

/* One environment in full. */
void plan_text_append(Buffer *out, const Observation *observation, Arena *arena);
/* Prints the main figures of several, a column each. */
MUST_CHECK Status plan_comparison_print(Observations observations, Arena *arena, Error *error);
/* What the plan rests on: "the file alone". */
const char *plan_basis_text(const Observation *observation);
