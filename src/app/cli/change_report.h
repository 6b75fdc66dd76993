/* Changes, as `apply` shows them. */
#pragma once

#include "app/cli/printer.h"
#include "jobs/plan/changes.h"

/* For people, a paragraph for each topic and table that has something to tell, or "No changes."
 * In the other formats, a row for each topic and table. */
MUST_CHECK Status changes_print(const ChangeSet *changes, OutputFormat format, Error *error);
