#include "app/service/table_rows.h"

#include <stdlib.h>

#include "base/instant.h"

static const char *const table_names[] = {"project", "table", "topic", "format",
                                          "rows",    "parts", "bytes", "index"};
const Columns table_columns = {table_names, COUNT_OF(table_names)};

static const char *const part_names[] = {"id", "path", "rows", "bytes", "min_time", "max_time"};
const Columns part_columns = {part_names, COUNT_OF(part_names)};

static const char *const reject_names[] = {"project", "table", "topic",  "partition",
                                           "offset",  "time",  "reason", "data"};
const Columns reject_columns = {reject_names, COUNT_OF(reject_names)};

static Status put_table(Catalog *catalog, const Table *table, Arena *arena, RowSink sink,
                        Error *error) {
    const TableDefinition *definition = &table->definition;
    TableTotals totals;
    if (catalog_load_totals(catalog, table->id, &totals, error) != STATUS_OK) {
        return error->status;
    }
    const char *index = definition->index.attributes[0].name;
    for (size_t i = 1; i < definition->index.count; i++) {
        index = arena_format(arena, "%s, %s", index, definition->index.attributes[i].name);
    }
    Cell cells[] = {
        cell_string(definition->project),      cell_string(definition->name),
        cell_string(definition->topic),        cell_string(record_format_names[definition->format]),
        cell_integer(totals.row_count),        cell_integer(totals.part_count),
        cell_size((int64_t)totals.size_bytes), cell_string(index)};
    return row_sink_put(sink, cells, error);
}

Status table_rows_put(Catalog *catalog, TableList tables, RowSink sink, Error *error) {
    Arena arena = {0};
    Status status = STATUS_OK;
    for (size_t i = 0; i < tables.count && status == STATUS_OK; i++) {
        status = put_table(catalog, &tables.items[i], &arena, sink, error);
    }
    arena_free(&arena);
    return status;
}

Status part_rows_put(Catalog *catalog, Store *store, const Table *table, RowSink sink,
                     Error *error) {
    Arena arena = {0};
    PartList parts = {0};
    Status status = catalog_load_parts(catalog, table->id, INSTANT_MIN_US, INSTANT_MAX_US, &arena,
                                       NULL, &parts, error);
    for (size_t i = 0; i < parts.count && status == STATUS_OK; i++) {
        const Part *part = &parts.items[i];
        UuidText id = uuid_text(part->id);
        Cell cells[] = {cell_string(id.text),
                        cell_string(store_locate(store, part->path, &arena)),
                        cell_integer(part->row_count),
                        cell_size((int64_t)part_size_bytes(part)),
                        cell_instant(part->min_time_us),
                        cell_instant(part->max_time_us)};
        status = row_sink_put(sink, cells, error);
    }
    arena_free(&arena);
    return status;
}

Status query_rows_put(Query *query, RowSink sink, Error *error) {
    size_t count = query_column_count(query);
    Cell *cells = memory_zeroed(count, sizeof *cells);
    Status status = STATUS_OK;
    Status step = STATUS_OK;
    while (status == STATUS_OK && (step = query_next(query, error)) == STATUS_OK) {
        cells_of_query_values(query_values(query), count, cells);
        status = row_sink_put(sink, cells, error);
    }
    free(cells);
    return step == STATUS_OK || step == STATUS_END ? status : step;
}

Status reject_row_put(void *sink, const Reject *reject, Error *error) {
    Cell cells[] = {cell_string(reject->project),
                    cell_string(reject->table),
                    cell_string(reject->topic),
                    cell_integer(reject->partition),
                    cell_integer(reject->record.offset),
                    cell_instant(reject->time_us),
                    cell_text(reject->reason),
                    reject->data_base64.data != NULL ? cell_base64(reject->data_base64)
                                                     : cell_text(reject->record.value)};
    return row_sink_put(*(const RowSink *)sink, cells, error);
}
