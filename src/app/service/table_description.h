/* What `table describe` says. */
#pragma once

#include "app/service/report.h"

/* `table` must outlive the report. */
MUST_CHECK Status table_describe(Catalog *catalog, const Table *table, Arena *arena, Report *report,
                                 Error *error);
