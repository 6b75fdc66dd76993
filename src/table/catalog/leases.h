/* Named leases, for jobs that must run alone. A lease is free once it has expired, or at once if
 * its holder was a process on this machine that has died. Expiry goes by the catalog's clock. */
#pragma once

#include "table/catalog/catalog.h"

typedef struct {
    const char *name; /* borrowed from the caller */
    int64_t token;    /* greater than that of every earlier holder of the name */
    int64_t duration_us;
    int64_t
        kept_us; /* by the steady clock: when it was taken, or last renewed by catalog_keep_lease */
} Lease;

/* STATUS_CONFLICT, naming the holder, while anyone has it: this process too. */
MUST_CHECK Status catalog_take_lease(Catalog *catalog, const char *name, int64_t duration_us,
                                     Lease *lease, Error *error);
/* Makes it last `duration_us` from now. STATUS_CONFLICT if another has taken it since. */
MUST_CHECK Status catalog_renew_lease(Catalog *catalog, const Lease *lease, int64_t duration_us,
                                      Error *error);
/* Call often: it renews the lease whenever a tenth of its duration has passed. */
MUST_CHECK Status catalog_keep_lease(Catalog *catalog, Lease *lease, Error *error);
/* A lease that was already lost is no error, and stays with its new holder. If this fails, others
 * wait for the lease to expire, but this process can take it again at once. */
MUST_CHECK Status catalog_release_lease(Catalog *catalog, const Lease *lease, Error *error);
/* The same, for work that is done either way: a failure is logged as `component`'s warning. */
void catalog_release_lease_or_warn(Catalog *catalog, const Lease *lease, const char *component);
/* Whether a lease whose name starts with `prefix` has been neither released nor outlived. */
MUST_CHECK Status catalog_has_lease(Catalog *catalog, const char *prefix, bool *is_held,
                                    Error *error);
