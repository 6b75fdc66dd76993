/* Named leases, for jobs that must run alone. A lease is free once it has expired, or at once if
 * its holder was a process on this machine that has died. Expiry goes by the catalog's clock. */
#pragma once

#include "table/catalog/catalog.h"

typedef struct {
    const char *name; /* borrowed from the caller */
    int64_t token;    /* greater than that of every earlier holder of the name */
} Lease;

/* STATUS_CONFLICT, naming the holder, while anyone has it: this process too. */
MUST_CHECK Status catalog_take_lease(Catalog *catalog, const char *name, int64_t duration_us,
                                     Lease *lease, Error *error);
/* Makes it last `duration_us` from now. STATUS_CONFLICT if another has taken it since. */
MUST_CHECK Status catalog_renew_lease(Catalog *catalog, const Lease *lease, int64_t duration_us,
                                      Error *error);
/* A lease that was already lost is no error, and stays with its new holder. If this fails, others
 * wait for the lease to expire, but this process can take it again at once. */
MUST_CHECK Status catalog_release_lease(Catalog *catalog, const Lease *lease, Error *error);
/* Whether a lease whose name starts with `prefix` has been neither released nor outlived. */
MUST_CHECK Status catalog_has_lease(Catalog *catalog, const char *prefix, bool *is_held,
                                    Error *error);
