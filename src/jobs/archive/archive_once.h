/* For this folder only: archive_once, with what a running archiver lends. */
#pragma once

#include "jobs/archive/table_archiver.h"

/* As archive_once, within `flusher`'s memory. `running` may be NULL; otherwise it does the work,
 * with what it has gathered, and STATUS_END says that some partitions are not its own. */
MUST_CHECK Status archive_once_with(const ArchiveContext *context, const Table *table,
                                    Flusher *flusher, TableArchiver *running,
                                    ArchiveProgress progress, ArchiveTotals *totals, Error *error);
