#include "jobs/maintain/table_lease.h"

#include <stdio.h>

#include "base/logging.h"

#define DURATION_US (2 * US_PER_MINUTE)
#define RENEWAL_INTERVAL_US (10 * US_PER_SECOND)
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
        lease->renewed_us = clock_steady_us();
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
    lease->renewed_us = clock_steady_us();
    Status status = catalog_renew_lease(lease->catalog, &lease->lease, DURATION_US, error);
    lease->is_held = status != STATUS_CONFLICT;
    return status;
}

Status table_lease_keep(TableLease *lease, Error *error) {
    bool is_due = lease->is_held && clock_steady_us() - lease->renewed_us >= RENEWAL_INTERVAL_US;
    return is_due ? table_lease_confirm(lease, error) : check_cancelled(lease, error);
}

void table_lease_release(TableLease *lease) {
    Error error;
    if (lease->is_held &&
        catalog_release_lease(lease->catalog, &lease->lease, &error) != STATUS_OK) {
        logging_write_error(LOG_LEVEL_WARNING, "merge", &error);
    }
    lease->is_held = false;
}

Status table_lease_keep_for_rows(void *lease, Batch *rows, Error *error) {
    (void)rows;
    return table_lease_keep(lease, error);
}
