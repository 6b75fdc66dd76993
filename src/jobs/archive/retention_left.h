/* How near a table is to losing records on a stream that cannot hold them for it. */
#pragma once

#include "jobs/archive/archiver.h"

/* How long until retention may delete a record that `table` has not committed: 0 if it may now,
 * and INT64_MAX if there is no such record, no limit, or a hold. It fetches a batch from each
 * partition that is behind, so ask every few seconds at most. */
MUST_CHECK Status archive_retention_left(Stream *stream, Catalog *catalog, const Table *table,
                                         int64_t *left_us, Error *error);
