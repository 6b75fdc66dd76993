/* A retired or orphaned part is normally a copy of rows that the table has, or wants no more.
 * Beside a loss, or after the catalog has gone back in time, it may be the last copy of some. */
#pragma once

#include "jobs/maintain/vacuum_plan.h"

/* Moves such parts from the plan's `retired` and `orphans` to its `kept`. Repairs are planned. */
MUST_CHECK Status last_copies_keep(VacuumPlan *plan, Error *error);
