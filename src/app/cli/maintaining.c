#include "app/cli/maintaining.h"

#include "app/cli/terminal.h"
#include "base/logging.h"
#include "table/iceberg/publish.h"

Status maintaining_context(const Invocation *call, ArchiveContext *context, Error *error) {
    *context = (ArchiveContext){.memory_bytes = call->settings->archive_memory_bytes};
    if (workspace_catalog(call->workspace, &context->catalog, error) != STATUS_OK) {
        return error->status;
    }
    return workspace_store(call->workspace, &context->store, error);
}

Status maintaining_publish(const ArchiveContext *context, const Table *table, Status status,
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

static bool is_interrupted(void *context) {
    (void)context;
    return terminal_is_interrupted();
}

Cancellation maintaining_cancellation(void) {
    terminal_catch_interrupts();
    return (Cancellation){.is_cancelled = is_interrupted};
}
