#include "app/cli/query_output.h"

#include "app/cli/terminal.h"

static bool is_interrupted(void *unused) {
    (void)unused;
    return terminal_is_interrupted();
}

Status query_context_for(const Invocation *call, QueryContext *context, Error *error) {
    *context = (QueryContext){.registry = workspace_registry(call->workspace),
                              .project = call->settings->project,
                              .is_cancelled = is_interrupted};
    if (!workspace_is_absent(call->workspace) &&
        (workspace_catalog(call->workspace, &context->catalog, error) != STATUS_OK ||
         workspace_store(call->workspace, &context->store, error) != STATUS_OK)) {
        return error->status;
    }
    terminal_catch_interrupts();
    return STATUS_OK;
}

Status query_print(const Invocation *call, Query *query, Error *error) {
    size_t count = query_column_count(query);
    Cell *cells = arena_zeroed(call->arena, count, sizeof *cells);
    Printer *printer = printer_new(call->format, query_column_names(query), count);
    Status status = query_next(query, error);
    while (status == STATUS_OK) {
        for (size_t i = 0; i < count; i++) {
            cells[i] = cell_of_query_value(query_value(query, i));
        }
        status = printer_row(printer, cells, error);
        if (status == STATUS_OK) {
            status = query_next(query, error);
        }
    }
    return printer_finish(printer, status == STATUS_END ? STATUS_OK : status, error);
}
