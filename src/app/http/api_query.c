/* SQL, and the lookups that read only a table's index. */
#include <inttypes.h>
#include <jansson.h>
#include <strings.h>

#include "app/http/api_handlers.h"
#include "app/service/table_rows.h"
#include "base/text.h"
#include "base/units.h"
#include "jobs/sql/tokens.h"
#include "table/part/tile.h"

enum { USUAL_ROWS = 1000, USUAL_TOTALS = 100000 };

static Status prepare_context(ApiCall *call, QueryContext *context, Error *error) {
    ArchiveContext archive;
    if (api_read_timeout(call, &call->timeout_us, error) != STATUS_OK ||
        api_context(call, &archive, error) != STATUS_OK) {
        return error->status;
    }
    *context = (QueryContext){.catalog = archive.catalog,
                              .store = archive.store,
                              .registry = archive.registry,
                              .project = call->service->settings->project,
                              .is_cancelled = api_is_cancelled,
                              .argument = call};
    return STATUS_OK;
}

static Status read_form(ApiCall *call, Error *error) {
    static const char *const formats[] = {"json", "csv"};
    static const char *const integer_forms[] = {"number", "string"};
    size_t format = 0;
    size_t integer_form = 0;
    if (api_choice(call, "format", formats, COUNT_OF(formats), &format, error) != STATUS_OK ||
        api_choice(call, "big_integers", integer_forms, COUNT_OF(integer_forms), &integer_form,
                   error) != STATUS_OK) {
        return error->status;
    }
    call->answer.is_csv = format == 1;
    call->answer.quotes_big_integers = integer_form == 1;
    return api_limit_rows(call, call->answer.is_csv ? 0 : USUAL_ROWS, error);
}

/* A file does not show that it was cut short, so only a `limit` may do that. */
static Status put_csv(Answer *answer, Query *query, Columns columns, Error *error) {
    Status status = query_rows_put(query, answer_list(answer, NULL, columns), error);
    buffer_append_format(&answer->reply.headers,
                         "Content-Disposition: attachment; filename=\"query.csv\"\r\n"
                         "Varve-Truncated: %s\r\nVarve-Bytes-Read: %" PRIu64 "\r\n",
                         answer->is_truncated ? "true" : "false", query_stats(query).bytes_read);
    return status == STATUS_END && answer->max_rows > 0 && answer->row_count == answer->max_rows
               ? STATUS_OK
               : status;
}

static Status put_json(ApiCall *call, Query *query, Columns columns, Error *error) {
    Answer *answer = &call->answer;
    Buffer names = {0};
    for (size_t i = 0; i < columns.count; i++) {
        buffer_append_byte(&names, i == 0 ? '[' : ',');
        text_append_json(&names, slice_of_string(columns.names[i]));
    }
    buffer_append_byte(&names, ']');
    answer_add(answer, "columns", cell_json(buffer_slice(&names)));
    buffer_free(&names);
    Status status =
        answer_end_list(answer, query_rows_put(query, answer_list(answer, "rows", columns), error));
    QueryStats stats = query_stats(query);
    answer_add(answer, "parts_read", cell_integer(stats.parts_read));
    answer_add(answer, "parts_total", cell_integer(stats.parts_total));
    answer_add(answer, "bytes_read", cell_size((int64_t)stats.bytes_read));
    answer_add(answer, "bytes_total", cell_size((int64_t)stats.bytes_total));
    answer_add(answer, "seconds",
               cell_double((double)(clock_steady_us() - call->started_us) / US_PER_SECOND));
    return status;
}

static Status put_and_close(ApiCall *call, Query *query, Error *error) {
    Columns columns = {query_column_names(query), query_column_count(query)};
    Status status = call->answer.is_csv
                        ? put_csv(&call->answer, query, columns, error)
                        : put_json(call, query, columns_made_distinct(columns, call->arena), error);
    query_close(query);
    return status;
}

/* No statement begins with a brace, so the body says itself whether it is JSON. */
static Status read_sql(ApiCall *call, const char **sql, Error *error) {
    *sql = arena_copy(call->arena, call->body);
    if (strlen(*sql) != call->body.size) {
        return error_set(error, STATUS_USAGE, "the query holds a NUL");
    }
    if ((*sql)[strspn(*sql, " \t\r\n")] != '{') {
        return STATUS_OK;
    }
    json_t *object = json_loads(*sql, JSON_REJECT_DUPLICATES, NULL);
    *sql = json_object_size(object) == 1
               ? arena_string(call->arena, json_string_value(json_object_get(object, "sql")))
               : NULL;
    json_decref(object);
    if (*sql == NULL) {
        error_set(error, STATUS_USAGE, "the body must be SQL, or {\"sql\": \"...\"} and no more");
        return error_hint(error, "other parameters go in the address, as in /v1/query?limit=10");
    }
    return STATUS_OK;
}

Status api_post_query(ApiCall *call, Error *error) {
    QueryContext context;
    const char *sql = NULL;
    bool is_live = false;
    Query *query = NULL;
    if (read_sql(call, &sql, error) != STATUS_OK || read_form(call, error) != STATUS_OK ||
        api_bool(call, "live", &is_live, error) != STATUS_OK ||
        prepare_context(call, &context, error) != STATUS_OK) {
        return error->status;
    }
    context.stream = is_live ? call->service->context.stream : NULL;
    Status status = query_open(&context, sql, &query, error);
    return status == STATUS_OK ? put_and_close(call, query, error) : status;
}

static Status prepare_lookup(ApiCall *call, QueryContext *context, Table *table, Error *error) {
    return prepare_context(call, context, error) == STATUS_OK
               ? workspace_find_table(call->workspace, call->name, call->arena, table, error)
               : error->status;
}

Status api_get_index(ApiCall *call, Error *error) {
    QueryContext context;
    Table table;
    Query *query = NULL;
    if (read_form(call, error) != STATUS_OK ||
        prepare_lookup(call, &context, &table, error) != STATUS_OK ||
        query_open_index(&context, &table, api_text(call, "where"), &query, error) != STATUS_OK) {
        return error->status;
    }
    return put_and_close(call, query, error);
}

static Status put_totals(ApiCall *call, const QueryContext *context, const Table *table,
                         const char *expression, RowSink sink, Error *error) {
    Query *query = NULL;
    if (api_limit_rows(call, USUAL_TOTALS, error) != STATUS_OK ||
        query_open_index_totals(context, table, api_text(call, "where"), expression, &query,
                                error) != STATUS_OK) {
        return error->status;
    }
    Status status = query_rows_put(query, sink, error);
    query_close(query);
    return answer_end_list(&call->answer, status);
}

Status api_get_windows(ApiCall *call, Error *error) {
    static const char *const names[] = {"start", "rows"};
    QueryContext context;
    Table table;
    Status status = prepare_lookup(call, &context, &table, error);
    if (status != STATUS_OK) {
        return status;
    }
    const Attribute *time = &table.definition.index.attributes[0];
    int64_t step_us = time->duration_us;
    if (api_duration(call, "step", step_us, MAX_OF(step_us, 366 * US_PER_DAY), &step_us, error) !=
        STATUS_OK) {
        return error->status;
    }
    if (step_us % time->duration_us != 0) {
        return error_set(error, STATUS_USAGE,
                         "parameter \"step\" must be a multiple of the table's window of %s",
                         units_duration_text(time->duration_us).text);
    }
    answer_add(&call->answer, "attribute", cell_string(time->name));
    answer_add(&call->answer, "step_seconds", cell_double((double)step_us / US_PER_SECOND));
    const char *expression =
        arena_format(call->arena, "timewindow(%s, '%s')", sql_quote_name(time->name, call->arena),
                     units_duration_text(step_us).text);
    return put_totals(call, &context, &table, expression,
                      answer_list(&call->answer, "windows", (Columns){names, COUNT_OF(names)}),
                      error);
}

/* Adds a tile's borders to its id and rows. */
static Status put_tile(void *sink, const Cell *total, Error *error) {
    Cell cells[6] = {total[0], total[1]};
    if (total[0].kind == CELL_INTEGER) {
        TileBox box = tile_box(total[0].integer);
        cells[2] = cell_double(box.south);
        cells[3] = cell_double(box.west);
        cells[4] = cell_double(box.north);
        cells[5] = cell_double(box.east);
    }
    return row_sink_put(*(const RowSink *)sink, cells, error);
}

/* The first for NULL. */
static const Attribute *find_tile_attribute(const TableIndex *index, const char *name) {
    for (const Attribute *each = index->attributes; each < index->attributes + index->count;
         each++) {
        if (each->type == ATTRIBUTE_HERETILE &&
            (name == NULL || strcasecmp(each->name, name) == 0)) {
            return each;
        }
    }
    return NULL;
}

Status api_get_tiles(ApiCall *call, Error *error) {
    static const char *const names[] = {"tile", "rows", "south", "west", "north", "east"};
    QueryContext context;
    Table table;
    Status status = prepare_lookup(call, &context, &table, error);
    if (status != STATUS_OK) {
        return status;
    }
    const char *wanted = api_text(call, "attribute");
    const Attribute *tile = find_tile_attribute(&table.definition.index, wanted);
    if (tile == NULL) {
        return error_set(error, STATUS_NOT_FOUND, "the index of table \"%s\" has no %sheretile",
                         table.definition.name, wanted != NULL ? "such " : "");
    }
    int64_t zoom = tile->zoom;
    if (api_integer(call, "zoom", 0, tile->zoom, &zoom, error) != STATUS_OK) {
        return error->status;
    }
    answer_add(&call->answer, "attribute", cell_string(tile->name));
    answer_add(&call->answer, "zoom", cell_integer(zoom));
    const char *expression =
        arena_format(call->arena, "%s >> %" PRId64, sql_quote_name(tile->name, call->arena),
                     2 * (tile->zoom - zoom));
    RowSink sink = answer_list(&call->answer, "tiles", (Columns){names, COUNT_OF(names)});
    return put_totals(call, &context, &table, expression, (RowSink){put_tile, &sink}, error);
}
