#include "app/cli/commands.h"
#include "jobs/archive/reject_file.h"

static Status print_reject(void *printer, const Reject *reject, Error *error) {
    Cell cells[] = {cell_string(reject->project),
                    cell_string(reject->table),
                    cell_string(reject->topic),
                    cell_integer(reject->partition),
                    cell_integer(reject->offset),
                    cell_instant(reject->time_us),
                    cell_text(reject->reason),
                    reject->is_base64 ? cell_base64(reject->data) : cell_text(reject->data)};
    return printer_row(printer, cells, error);
}

static Status run_list(const Invocation *call, Error *error) {
    static const char *const columns[] = {"project", "table", "topic",  "partition",
                                          "offset",  "time",  "reason", "data"};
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
    Printer *printer = printer_new(call->format, columns, COUNT_OF(columns));
    Status status = STATUS_OK;
    for (size_t i = 0; i < files.count && status == STATUS_OK; i++) {
        status = reject_file_read(store, &files.items[i], print_reject, printer, error);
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
