#include "app/cli/commands.h"
#include "app/cli/query_output.h"
#include "app/cli/table_description.h"

static Status print_table(const Invocation *call, Catalog *catalog, const Table *table,
                          Printer *printer, Error *error) {
    const TableDefinition *definition = &table->definition;
    TableTotals totals;
    if (catalog_load_totals(catalog, table->id, &totals, error) != STATUS_OK) {
        return error->status;
    }
    const char *index = definition->index.attributes[0].name;
    for (size_t i = 1; i < definition->index.count; i++) {
        index = arena_format(call->arena, "%s, %s", index, definition->index.attributes[i].name);
    }
    Cell cells[] = {
        cell_string(definition->project),      cell_string(definition->name),
        cell_string(definition->topic),        cell_string(record_format_names[definition->format]),
        cell_integer(totals.row_count),        cell_integer(totals.part_count),
        cell_size((int64_t)totals.size_bytes), cell_string(index)};
    return printer_row(printer, cells, error);
}

static Status run_list(const Invocation *call, Error *error) {
    static const char *const columns[] = {"project", "table", "topic", "format",
                                          "rows",    "parts", "bytes", "index"};
    Catalog *catalog = NULL;
    TableList tables = {0};
    if (!workspace_is_absent(call->workspace) &&
        (workspace_catalog(call->workspace, &catalog, error) != STATUS_OK ||
         catalog_list_tables(catalog, NULL, call->arena, &tables, error) != STATUS_OK)) {
        return error->status;
    }
    Printer *printer = printer_new(call->format, columns, COUNT_OF(columns));
    Status status = STATUS_OK;
    for (size_t i = 0; i < tables.count && status == STATUS_OK; i++) {
        status = print_table(call, catalog, &tables.items[i], printer, error);
    }
    return printer_finish(printer, status, error);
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
    if (find_named_table(call, &catalog, &table, error) != STATUS_OK) {
        return error->status;
    }
    return table_description_print(call, catalog, &table, error);
}

static Status run_parts(const Invocation *call, Error *error) {
    static const char *const columns[] = {"id", "path", "rows", "bytes", "min_time", "max_time"};
    Catalog *catalog = NULL;
    Store *store = NULL;
    Table table;
    if (find_named_table(call, &catalog, &table, error) != STATUS_OK ||
        workspace_store(call->workspace, &store, error) != STATUS_OK) {
        return error->status;
    }
    Schema schema = {0};
    PartList parts = {0};
    Status status = catalog_load_parts(catalog, table.id, INSTANT_MIN_US, INSTANT_MAX_US,
                                       call->arena, &schema, &parts, error);
    schema_free(&schema);
    Printer *printer = printer_new(call->format, columns, COUNT_OF(columns));
    for (size_t i = 0; i < parts.count && status == STATUS_OK; i++) {
        const Part *part = &parts.items[i];
        UuidText id = uuid_text(part->id);
        uint64_t size_bytes =
            part->data.size_bytes + part->index.size_bytes + part->manifest.size_bytes;
        Cell cells[] = {cell_string(id.text),
                        cell_string(store_locate(store, part->path, call->arena)),
                        cell_integer(part->row_count),
                        cell_size((int64_t)size_bytes),
                        cell_instant(part->min_time_us),
                        cell_instant(part->max_time_us)};
        status = printer_row(printer, cells, error);
    }
    return printer_finish(printer, status, error);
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
