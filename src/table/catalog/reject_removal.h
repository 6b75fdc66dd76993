/* The catalog's side of the rejects vacuum. Both calls give STATUS_CONFLICT, changing nothing, if
 * the lease has been lost. */
#pragma once

#include "table/catalog/leases.h"

/* Drops the files' entries and counts their records in the ledger as removed. A file that has no
 * entry any more is passed over. */
MUST_CHECK Status catalog_remove_reject_files(Catalog *catalog, int64_t table_id,
                                              const Lease *lease, RejectFileList files,
                                              int64_t *record_count, Error *error);

/* Cancels any reservation of the path, so that unless a table lists it now, none ever will. */
MUST_CHECK Status catalog_disown_reject_path(Catalog *catalog, const Lease *lease, const char *path,
                                             bool *is_listed, Error *error);
