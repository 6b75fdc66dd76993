/* What `plan` and `check` share. */
#pragma once

#include "app/cli/command.h"
#include "app/service/observation.h"
#include "jobs/plan/findings.h"

/* Looks at the chosen environment, or with `covers_all` at each that the file has, and warns of
 * what it could not see. The command has the flag --offline. Free `observations` either way. */
MUST_CHECK Status observe_for_command(const Invocation *call, bool covers_all,
                                      ObservationOptions options, Observations *observations,
                                      Error *error);
/* Says so, and gives true, if no environment has any topic. */
bool note_if_empty(Observations observations);
Findings findings_of(Observations observations, Arena *arena);
/* "1 error and 2 warnings" */
const char *findings_summary(const Findings *findings, Arena *arena);
