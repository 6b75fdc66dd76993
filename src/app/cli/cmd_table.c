#include "app/cli/commands.h"
#include "app/cli/page.h"
#include "app/cli/query_output.h"
#include "app/service/table_description.h"
#include "app/service/table_rows.h"

static Status run_list(const Invocation *call, Error *error) {
    Catalog *catalog = NULL;
    TableList tables = {0};
    if (!workspace_has_no_catalog(call->workspace) &&
        (workspace_catalog(call->workspace, &catalog, error) != STATUS_OK ||
         catalog_list_tables(catalog, NULL, call->arena, &tables, error) != STATUS_OK)) {
        return error->status;
    }
    Printer *printer = printer_for(call->format, table_columns);
    return printer_finish(printer, table_rows_put(catalog, tables, printer_sink(printer), error),
                          error);
}

static Status find_named_table(const Invocation *call, Catalog **catalog, Table *table,
                               Error *error) {
    if (workspace_find_table(call->workspace, call->arguments[0], call->arena, table, error) !=
        STATUS_OK) {
        return error->status;
    }
    return workspace_catalog(call->workspace, catalog, error);
}

static Status run_describe(const Invocation *call, Error *error) {
    Catalog *catalog = NULL;
    Table table;
    Report report;
    if (find_named_table(call, &catalog, &table, error) != STATUS_OK ||
        table_describe(catalog, &table, call->arena, &report, error) != STATUS_OK) {
        return error->status;
    }
    return page_print(&report.page, call->format, report.sections, report.section_count, error);
}

static Status run_parts(const Invocation *call, Error *error) {
    Catalog *catalog = NULL;
    Store *store = NULL;
    Table table;
    if (find_named_table(call, &catalog, &table, error) != STATUS_OK ||
        workspace_store(call->workspace, &store, error) != STATUS_OK) {
        return error->status;
    }
    Printer *printer = printer_for(call->format, part_columns);
    return printer_finish(
        printer, part_rows_put(catalog, store, &table, printer_sink(printer), error), error);
}

static Status run_index(const Invocation *call, Error *error) {
    Table table;
    QueryContext context;
    Query *query = NULL;
    if (workspace_find_table(call->workspace, call->arguments[0], call->arena, &table, error) !=
            STATUS_OK ||
        query_context_for(call, &context, error) != STATUS_OK ||
        query_open_index(&context, &table, flag_value(call, "--where"), &query, error) !=
            STATUS_OK) {
        return error->status;
    }
    Status status = query_print(call, query, error);
    query_close(query);
    return status;
}

const Command table_list_command = {
    .name = "table list",
    .summary = "show every table with its size",
    .example = "varve table list",
    .run = run_list,
};

const Command table_describe_command = {
    .name = "table describe",
    .arguments = "TABLE",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "show a table's definition, columns, rescued values and ledger",
    .details = "Rescued values did not fit a column and are kept in _rest. The ledger says what "
               "became of\neach range of the topic's offsets. As JSON, all of this is one object.",
    .example = "varve table describe telemetry",
    .run = run_describe,
};

const Command table_parts_command = {
    .name = "table parts",
    .arguments = "TABLE",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "show a table's live parts and where they are",
    .details = "A path is a folder. Any Parquet reader can open the data.parquet in it.",
    .example = "varve table parts telemetry --format csv",
    .run = run_parts,
};

static const Flag index_flags[] = {
    {.name = "--where", .value = "SQL", .help = "only the keys that meet this condition"},
    {0},
};

const Command table_index_command = {
    .name = "table index",
    .arguments = "TABLE",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "show each key of a table's index with its number of rows",
    .details = "Reads only the index files. The time shown is the start of the key's window.",
    .example = "varve table index telemetry --where \"eventType = 'position' AND rows > 100\"",
    .flags = index_flags,
    .run = run_index,
};
