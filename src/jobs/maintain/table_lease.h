/* The lease that merge, expiry, alter, delete and drop hold on a table, so that they take turns
 * rather than undo each other's work. Their commits check it, so a holder that stalls until
 * another has taken it can change nothing. */
#pragma once

#include "format/columns/batch.h"
#include "table/catalog/leases.h"

typedef struct {
    /* May be NULL. Asked often; true ends the job with STATUS_CANCELLED. */
    bool (*is_cancelled)(void *context);
    void *context;
} Cancellation;

/* Not to be moved once it is held. */
typedef struct {
    Catalog *catalog;
    Cancellation cancellation;
    char name[64];
    Lease lease;
    bool is_held;
} TableLease;

#define TABLE_LEASE_MERGE "merge"

TableLease table_lease_new(Catalog *catalog, const char *job, Uuid table_uuid,
                           Cancellation cancellation);
/* Does nothing if it is held already. While another has it: waits, or gives STATUS_CONFLICT. */
MUST_CHECK Status table_lease_take(TableLease *lease, bool waits, Error *error);
/* Call often. STATUS_CANCELLED if the job has been, and STATUS_CONFLICT if the lease is lost. */
MUST_CHECK Status table_lease_keep(TableLease *lease, Error *error);
/* The same, as a callback for each batch of a rewrite. The rows stay as they are. */
MUST_CHECK Status table_lease_keep_for_rows(void *lease, Batch *rows, Error *error);
/* The same, but asks the catalog however recently it did. */
MUST_CHECK Status table_lease_confirm(TableLease *lease, Error *error);
/* If this fails, the lease runs out by itself. */
void table_lease_release(TableLease *lease);
