#include "app/cli/query_output.h"

#include "app/cli/terminal.h"
#include "app/service/table_rows.h"

static bool is_interrupted(void *unused) {
    (void)unused;
    return terminal_is_interrupted();
}

Status query_context_for(const Invocation *call, QueryContext *context, Error *error) {
    *context = (QueryContext){.registry = workspace_registry(call->workspace),
                              .project = call->settings->project,
                              .is_cancelled = is_interrupted};
    if (!workspace_has_no_catalog(call->workspace) &&
        (workspace_catalog(call->workspace, &context->catalog, error) != STATUS_OK ||
         workspace_store(call->workspace, &context->store, error) != STATUS_OK)) {
        return error->status;
    }
    terminal_catch_interrupts();
    return STATUS_OK;
}

Status query_print(const Invocation *call, Query *query, Error *error) {
    Printer *printer =
        printer_new(call->format, query_column_names(query), query_column_count(query));
    return printer_finish(printer, query_rows_put(query, printer_sink(printer), error), error);
}
