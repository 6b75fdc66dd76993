#include "app/cli/commands.h"
#include "jobs/maintain/verify.h"

typedef struct {
    Printer *printer;
    Store *store;
    size_t fault_count;
    bool can_be_repaired;
} Report;

static Status print_verdict(void *context, const Verdict *verdict, Error *error) {
    Report *report = context;
    report->fault_count += verdict->kind != VERDICT_OK;
    report->can_be_repaired |= verdict->kind == VERDICT_MISSING ||
                               verdict->kind == VERDICT_DAMAGED ||
                               verdict->kind == VERDICT_METADATA;
    Arena arena = {0};
    Cell cells[] = {cell_string(verdict->table->definition.name),
                    cell_string(verdict_kind_names[verdict->kind]), cell_string(verdict->detail),
                    cell_string(verdict->path == NULL
                                    ? NULL
                                    : store_locate(report->store, verdict->path, &arena))};
    Status status = printer_row(report->printer, cells, error);
    arena_free(&arena);
    return status;
}

static Status run_verify(const Invocation *call, Error *error) {
    static const char *const columns[] = {"table", "kind", "detail", "path"};
    Table table;
    TableList tables = {&table, 1};
    ArchiveContext context;
    if (call->argument_count == 1 &&
        workspace_find_table(call->workspace, call->arguments[0], call->arena, &table, error) !=
            STATUS_OK) {
        return error->status;
    }
    if (workspace_upkeep_context(call->workspace, &context, error) != STATUS_OK ||
        (call->argument_count == 0 &&
         catalog_list_tables(context.catalog, NULL, call->arena, &tables, error) != STATUS_OK)) {
        return error->status;
    }
    Report report = {.printer = printer_new(call->format, columns, COUNT_OF(columns)),
                     .store = context.store};
    Status status = STATUS_OK;
    for (size_t i = 0; i < tables.count && status == STATUS_OK; i++) {
        status = verify_table(context.store, context.catalog, &tables.items[i],
                              (VerdictVisitor){print_verdict, &report}, error);
    }
    status = printer_finish(report.printer, status, error);
    if (status != STATUS_OK || report.fault_count == 0) {
        return status;
    }
    error_set(error, STATUS_CORRUPT, "found %zu fault%s", report.fault_count,
              report.fault_count == 1 ? "" : "s");
    return report.can_be_repaired
               ? error_hint(error, "\"varve vacuum partitions --checksums\" repairs parts and "
                                   "metadata; --dry-run shows how")
               : STATUS_CORRUPT;
}

const Command verify_command = {
    .name = "verify",
    .arguments = "[TABLE]",
    .max_arguments = 1,
    .summary = "check every checksum, and the account of every offset",
    .details = "It reads the whole archive and changes nothing. It exits 1 if any row's kind is "
               "not \"ok\":\nfor damage, and for gaps and lost parts too.",
    .example = "varve verify telemetry",
    .mode = WORKSPACE_LOOK,
    .run = run_verify,
};
