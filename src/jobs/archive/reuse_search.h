/* A rebuilt catalog takes its offsets from storage, which knows nothing of a log that was put back
 * from an old copy and has taken other records since.
 *
 * The table's consumer group is stored with the log, so it shows how far this copy was archived.
 * Where it is behind the table, the records' timestamps are held against those of the rows. */
#pragma once

#include "jobs/archive/archiver.h"

/* Logs and records in the catalog what it finds. Call it before the group is next set. */
MUST_CHECK Status reuse_search(const ArchiveContext *context, const Table *table, Error *error);
