#include "app/cli/commands.h"
#include "app/cli/progress.h"
#include "app/cli/terminal.h"
#include "app/service/table_rows.h"
#include "jobs/archive/replay.h"

static Status run_list(const Invocation *call, Error *error) {
    Table table;
    Catalog *catalog = NULL;
    Store *store = NULL;
    RejectFileList files;
    if (workspace_find_table(call->workspace, call->arguments[0], call->arena, &table, error) !=
            STATUS_OK ||
        workspace_catalog(call->workspace, &catalog, error) != STATUS_OK ||
        workspace_store(call->workspace, &store, error) != STATUS_OK ||
        catalog_load_reject_files(catalog, table.id, call->arena, &files, error) != STATUS_OK) {
        return error->status;
    }
    Printer *printer = printer_for(call->format, reject_columns);
    RowSink sink = printer_sink(printer);
    Status status = STATUS_OK;
    for (size_t i = 0; i < files.count && status == STATUS_OK; i++) {
        status = reject_file_read(store, &files.items[i], reject_row_put, &sink, error);
    }
    return printer_finish(printer, status, error);
}

const Command rejects_list_command = {
    .name = "rejects list",
    .arguments = "TABLE",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "show the records that did not become rows, and why",
    .details = "Each record is shown whole. One that is not UTF-8 is in base64: under data_base64 "
               "in JSON,\nand otherwise after \"base64:\".",
    .example = "varve rejects list telemetry --format json",
    .run = run_list,
};

static Status print_totals(const Invocation *call, const Table *table, const ReplayTotals *totals,
                           Error *error) {
    static const char *const columns[] = {"table", "replayed", "still_rejected", "rescued_values"};
    if (totals->still_rejected > 0) {
        terminal_note("the first that is still rejected: %s", totals->first_reason.text);
    }
    if (flag_is_set(call, "--dry-run")) {
        terminal_note("a dry run: nothing was replayed");
    }
    Cell cells[] = {cell_string(table->definition.name), cell_integer(totals->replayed),
                    cell_integer(totals->still_rejected), cell_integer(totals->rescued_values)};
    Printer *printer = printer_new(call->format, columns, COUNT_OF(columns));
    return printer_finish(printer, printer_row(printer, cells, error), error);
}

static Status run_replay(const Invocation *call, Error *error) {
    Table table;
    ArchiveContext context = {.registry = workspace_registry(call->workspace),
                              .memory_bytes = call->settings->archive_memory_bytes};
    if (workspace_find_table(call->workspace, call->arguments[0], call->arena, &table, error) !=
            STATUS_OK ||
        workspace_catalog(call->workspace, &context.catalog, error) != STATUS_OK ||
        workspace_store(call->workspace, &context.store, error) != STATUS_OK) {
        return error->status;
    }
    terminal_catch_interrupts();
    Progress progress = progress_begin("replaying", PROGRESS_RECORDS);
    ReplayTotals totals;
    Status status = replay_rejects(&context, &table, flag_is_set(call, "--dry-run"),
                                   (ArchiveProgress){progress_report, &progress}, &totals, error);
    progress_end(&progress);
    if (status == STATUS_OK) {
        return print_totals(call, &table, &totals, error);
    }
    Error unprinted;
    if (totals.replayed > 0) {
        (void)print_totals(call, &table, &totals, &unprinted);
    }
    return status;
}

const Command rejects_replay_command = {
    .name = "rejects replay",
    .arguments = "TABLE",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "judge the rejects again, after a fix to the configuration",
    .details = "A record that now passes becomes a row, once, however often this is run or killed. "
               "The others\n"
               "stay rejects, with their present reason and their original age.",
    .example = "varve rejects replay telemetry --dry-run",
    .flags =
        (const Flag[]){
            {.name = "--dry-run", .help = "only count what would become rows"},
            {0},
        },
    .mode = WORKSPACE_CHANGE,
    .stores_definitions = true,
    .run = run_replay,
};
