#include "app/service/publishing.h"

#include "base/logging.h"
#include "table/iceberg/publish.h"

Status publish_after_job(const ArchiveContext *context, const Table *table, Status status,
                         Error *error) {
    if (status == STATUS_OK) {
        return iceberg_publish(context->store, context->catalog, table, error);
    }
    Error failure;
    if (iceberg_publish(context->store, context->catalog, table, &failure) != STATUS_OK) {
        logging_write_error(LOG_LEVEL_ERROR, "iceberg", &failure);
    }
    return status;
}
