#include "app/cli/commands.h"
#include "app/service/lost_catalog.h"
#include "base/logging.h"
#include "jobs/archive/reuse_search.h"
#include "table/iceberg/publish.h"

static Status report_table(Printer *printer, Store *store, Catalog *catalog, const Table *table,
                           Error *error) {
    const TableDefinition *definition = &table->definition;
    TableTotals totals;
    /* The storage may have been moved. */
    if (iceberg_publish(store, catalog, table, error) != STATUS_OK) {
        logging_write_error(LOG_LEVEL_WARNING, "catalog", error);
    }
    if (catalog_load_totals(catalog, table->id, &totals, error) != STATUS_OK) {
        return error->status;
    }
    Cell cells[] = {cell_string(definition->project), cell_string(definition->name),
                    cell_string(definition->topic),   cell_integer(totals.part_count),
                    cell_integer(totals.row_count),   cell_size((int64_t)totals.size_bytes)};
    return printer_row(printer, cells, error);
}

/* The catalog stands by now, so a failure is only a warning. */
static void search_for_reuses(Workspace *workspace, ArchiveContext context, TableList tables) {
    for (size_t i = 0; i < tables.count; i++) {
        Error error;
        if (workspace_upkeep_stream(workspace, &context.stream, &error) != STATUS_OK ||
            reuse_search(&context, &tables.items[i], &error) != STATUS_OK) {
            error_prefix(&error, "cannot tell whether table \"%s\" fits its topic",
                         tables.items[i].definition.name);
            logging_write_error(LOG_LEVEL_WARNING, "catalog", &error);
        }
    }
}

static Status run_rebuild(const Invocation *call, Error *error) {
    static const char *const columns[] = {"project", "table", "topic", "parts", "rows", "bytes"};
    const Settings *settings = call->settings;
    if (lost_catalog_rebuild(settings, flag_is_set(call, "--allow-empty"), error) != STATUS_OK) {
        return error->status;
    }
    logging_audit("catalog", "rebuilt the catalog from storage");
    /* Not the workspace's catalog, which would create and change tables as configured. */
    Store *store = NULL;
    Catalog *catalog = NULL;
    TableList tables = {0};
    bool is_open =
        workspace_store(call->workspace, &store, error) == STATUS_OK &&
        catalog_open(settings->catalog, settings->environment, &catalog, error) == STATUS_OK;
    Status status =
        is_open ? catalog_list_tables(catalog, NULL, call->arena, &tables, error) : error->status;
    if (!settings->uses_kafka) {
        search_for_reuses(call->workspace, (ArchiveContext){.store = store, .catalog = catalog},
                          tables);
    }
    Printer *printer = printer_new(call->format, columns, COUNT_OF(columns));
    for (size_t i = 0; i < tables.count && status == STATUS_OK; i++) {
        status = report_table(printer, store, catalog, &tables.items[i], error);
    }
    catalog_close(catalog);
    return printer_finish(printer, status, error);
}

static const Flag rebuild_flags[] = {
    {.name = "--allow-empty",
     .help = "make an empty catalog if the storage has nothing of Varve's"},
    {0},
};

const Command catalog_rebuild_command = {
    .name = "catalog rebuild",
    .summary = "make a lost catalog again, from storage alone",
    .details = "Each table comes back as it was last published, and archiving goes on from there.\n"
               "A catalog that has tables is never overwritten: move it away first.",
    .example = "varve catalog rebuild",
    .flags = rebuild_flags,
    .mode = WORKSPACE_WRITE,
    .run = run_rebuild,
};
