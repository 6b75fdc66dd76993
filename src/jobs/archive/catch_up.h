/* What follows a commit: (d) the table is published as Iceberg, and (e) the published offsets go to
 * the consumer group varve.<project>.<table>. Both can be repeated at any time, and neither can
 * undo a commit. Fault point: publish.group, between the two. */
#pragma once

#include "jobs/archive/archiver.h"

typedef enum { CATCH_UP_CHANGES, CATCH_UP_AND_MEND /* with iceberg_mend */ } CatchUpMode;

/* `catalog` is the calling thread's. The group is only for lag tools to see, so a failure to set
 * it is a warning. */
MUST_CHECK Status table_catch_up(const ArchiveContext *context, Catalog *catalog,
                                 const Table *table, CatchUpMode mode, Error *error);
/* For a caller that goes on either way, since a later catch-up will do. */
void table_catch_up_or_warn(const ArchiveContext *context, Catalog *catalog, const Table *table);
