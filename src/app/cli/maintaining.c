#include "app/cli/maintaining.h"

#include "app/cli/terminal.h"

Status maintaining_context(const Invocation *call, ArchiveContext *context, Error *error) {
    *context = (ArchiveContext){.memory_bytes = call->settings->archive_memory_bytes};
    if (workspace_catalog(call->workspace, &context->catalog, error) != STATUS_OK) {
        return error->status;
    }
    return workspace_store(call->workspace, &context->store, error);
}

static bool is_interrupted(void *context) {
    (void)context;
    return terminal_is_interrupted();
}

Cancellation maintaining_cancellation(void) {
    terminal_catch_interrupts();
    return (Cancellation){.is_cancelled = is_interrupted};
}
