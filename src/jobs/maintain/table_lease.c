#include "jobs/maintain/table_lease.h"

#include <stdio.h>

#include "base/logging.h"

#define DURATION_US (2 * US_PER_MINUTE)
#define RETRY_US (50 * US_PER_MS)
#define QUIET_WAIT_US (2 * US_PER_SECOND)

TableLease table_lease_new(Catalog *catalog, const char *job, Uuid table_uuid,
                           Cancellation cancellation) {
    TableLease lease = {.catalog = catalog, .cancellation = cancellation};
    (void)snprintf(lease.name, sizeof lease.name, "%s/%s", job, uuid_text(table_uuid).text);
    return lease;
}

static Status check_cancelled(const TableLease *lease, Error *error) {
    Cancellation cancellation = lease->cancellation;
    bool is_cancelled =
        cancellation.is_cancelled != NULL && cancellation.is_cancelled(cancellation.context);
    return is_cancelled ? error_set(error, STATUS_CANCELLED, "interrupted") : STATUS_OK;
}

Status table_lease_take(TableLease *lease, bool waits, Error *error) {
    for (int64_t waited_us = 0; !lease->is_held; waited_us += RETRY_US) {
        Status status =
            catalog_take_lease(lease->catalog, lease->name, DURATION_US, &lease->lease, error);
        lease->is_held = status == STATUS_OK;
        if (status != STATUS_CONFLICT || !waits) {
            return status;
        }
        if (waited_us == QUIET_WAIT_US) {
            logging_write(LOG_LEVEL_WARNING, "merge", "waiting for another job on the table: %s",
                          error->message);
        }
        if (check_cancelled(lease, error) != STATUS_OK) {
            return error->status;
        }
        clock_sleep_us(RETRY_US);
    }
    return STATUS_OK;
}

Status table_lease_confirm(TableLease *lease, Error *error) {
    if (check_cancelled(lease, error) != STATUS_OK) {
        return error->status;
    }
    Status status = catalog_renew_lease(lease->catalog, &lease->lease, DURATION_US, error);
    lease->is_held = status != STATUS_CONFLICT;
    return status;
}

Status table_lease_keep(TableLease *lease, Error *error) {
    Status status = check_cancelled(lease, error);
    if (status == STATUS_OK && lease->is_held) {
        status = catalog_keep_lease(lease->catalog, &lease->lease, error);
        lease->is_held = status != STATUS_CONFLICT;
    }
    return status;
}

void table_lease_release(TableLease *lease) {
    if (lease->is_held) {
        catalog_release_lease_or_warn(lease->catalog, &lease->lease, "merge");
    }
    lease->is_held = false;
}

Status table_lease_keep_for_rows(void *lease, Batch *rows, Error *error) {
    (void)rows;
    return table_lease_keep(lease, error);
}
