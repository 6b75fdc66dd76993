#include "jobs/query/query.h"

#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "jobs/query/plain_select.h"
#include "jobs/query/virtual_table.h"
#include "jobs/sql/query_memory.h"
#include "jobs/sql/values.h"
#include "table/part/part_reader.h"

struct Query {
    QueryContext context;
    TableSource *sources; /* one for each table that the query could name */
    size_t source_count;
    RowEncoder encoder; /* or zeroed */
    SqlHost host;
    Sandbox *sandbox;
    SqlQuery sql;
    PlainSelect plain;
    QueryValue *values;        /* of the current row */
    const TableSource *placed; /* whose row ids it gives; or NULL */
    Arena arena;
};

/* NULL unless the query names it. */
static TableSource *find_source(const Query *query, const char *name) {
    for (size_t i = 0; i < query->source_count; i++) {
        TableSource *source = &query->sources[i];
        if (table_source_is_loaded(source) &&
            strcasecmp(source->table->definition.name, name) == 0) {
            return source;
        }
    }
    return NULL;
}

static const Schema *find_table(void *context, const char *name) {
    const TableSource *source = find_source(context, name);
    return source == NULL ? NULL : &source->schema;
}

static void note_column(void *context, const char *table, const char *column) {
    TableSource *source = find_source(context, table);
    int32_t field = source == NULL ? FIELD_NONE : schema_find_path(&source->schema, column);
    if (field != FIELD_NONE) {
        source->is_named[field] = true;
    }
}

static bool should_stop(void *context) {
    const QueryContext *settings = &((Query *)context)->context;
    return settings->is_cancelled != NULL && settings->is_cancelled(settings->argument);
}

Status query_check_cancelled(const QueryContext *context, Error *error) {
    bool is_cancelled = context->is_cancelled != NULL && context->is_cancelled(context->argument);
    return is_cancelled ? error_set(error, STATUS_CANCELLED, "the query was cancelled") : STATUS_OK;
}

/* Memory that was refused to a cancelled query was not short. */
static Status end_bound(const Query *query, Status status, Error *error) {
    query_memory_bound(NULL);
    return status == STATUS_LIMIT && query_check_cancelled(&query->context, error) != STATUS_OK
               ? STATUS_CANCELLED
               : status;
}

static Status explain_unknown_table(Query *query, Error *error) {
    const char *name = query->sql.unknown_table;
    if (query->context.catalog == NULL) {
        error_set(error, STATUS_NOT_FOUND, "there is no table \"%s\"",
                  text_excerpt(slice_of_string(name)).text);
        return error_hint(
            error, "this data directory has no tables yet; `varve import` makes one from a file");
    }
    Table table;
    Error refusal = *error;
    if (catalog_find_table(query->context.catalog, query->context.project, name, &query->arena,
                           &table, error) == STATUS_OK) {
        *error = refusal;
    }
    return error->status;
}

typedef struct {
    const char **items;
    size_t count;
    size_t capacity;
} Names;

static Names column_names(Query *query) {
    Names names = {0};
    for (size_t i = 0; i < query->source_count; i++) {
        const TableSource *source = &query->sources[i];
        names.items = arena_grow(&query->arena, names.items, &names.capacity,
                                 names.count + source->column_count, sizeof *names.items);
        for (size_t column = 0; column < source->column_count; column++) {
            names.items[names.count++] = source->schema.fields[source->column_fields[column]].path;
        }
    }
    return names;
}

/* A nested column of which `name` is the struct, or the last name. */
static const char *nested_column(Names names, const char *name) {
    size_t size = strlen(name);
    for (size_t i = 0; i < names.count; i++) {
        const char *dot = strrchr(names.items[i], '.');
        if (dot != NULL &&
            (strcasecmp(dot + 1, name) == 0 ||
             (strncasecmp(names.items[i], name, size) == 0 && names.items[i][size] == '.'))) {
            return names.items[i];
        }
    }
    return NULL;
}

static Status explain_unknown_column(Query *query, const char *sql, Error *error) {
    const char *name = query->sql.unknown_column;
    const char *dot = strchr(name, '.');
    Names names = column_names(query);
    const char *nearest = nested_column(names, name);
    if (nearest == NULL) {
        nearest = text_nearest(name, names.items, names.count);
    }
    if (nearest == NULL && dot != NULL) {
        nearest = text_nearest(dot + 1, names.items, names.count);
    }
    if (nearest == NULL && query->source_count > 0 && query->sources[0].is_index) {
        return error_hint(error, "an index has only the table's attributes and \"rows\"; `varve "
                                 "query` reads the other columns");
    }
    if (nearest == NULL) {
        return error_hint(
            error, "`varve table describe` lists a table's columns; text goes in 'single quotes'");
    }
    bool was_quoted = strstr(sql, sql_quote_name(name, &query->arena)) != NULL;
    const char *ending = was_quoted                     ? "? Text goes in 'single quotes'"
                         : strchr(nearest, '.') != NULL ? ", in double quotes?"
                                                        : "?";
    return error_hint(error, "did you mean \"%s\"%s", text_excerpt(slice_of_string(nearest)).text,
                      ending);
}

static bool has_keyword(const char *sql, const char *choices) {
    Arena arena = {0};
    Tokens tokens = tokens_of(sql, &arena);
    bool is_found = false;
    for (size_t i = 0; i < tokens.count; i++) {
        is_found |= token_is(&tokens.items[i], choices);
    }
    arena_free(&arena);
    return is_found;
}

static Status compile(Query *query, const char *sql, Error *error) {
    if (sandbox_prepare(query->sandbox, sql, &query->sql, error) != STATUS_OK) {
        return error->status;
    }
    query->values = arena_zeroed(&query->arena, query->sql.column_count, sizeof *query->values);
    query->plain = plain_select_of(sqlite3_sql(query->sql.statement), query->sources,
                                   query->source_count, &query->arena);
    if (query->plain.source != NULL &&
        sandbox_replace(query->sandbox, query->plain.sql, &query->sql, error) != STATUS_OK) {
        return error->status;
    }
    return sandbox_bound_values(query->sandbox, &query->sql, error);
}

static Status prepare(Query *query, TableList tables, bool is_index, const char *sql,
                      Error *error) {
    query->host = (SqlHost){query, find_table, note_column, should_stop};
    if (sandbox_open(&query->host, &query->sandbox, error) != STATUS_OK) {
        return error->status;
    }
    bool has_implied_columns = has_keyword(sql, "USING NATURAL");
    bool has_outer_join = has_keyword(sql, "LEFT RIGHT FULL") && has_keyword(sql, "ON");
    bool has_collated_set = has_keyword(sql, "COLLATE") && has_keyword(sql, "IN OR");
    query->sources = arena_zeroed(&query->arena, tables.count, sizeof *query->sources);
    for (size_t i = 0; i < tables.count; i++) {
        TableSource *source = &query->sources[query->source_count++];
        *source = (TableSource){.context = &query->context,
                                .table = &tables.items[i],
                                .is_index = is_index,
                                .encoder = query->encoder,
                                .has_implied_columns = has_implied_columns,
                                .has_outer_join = has_outer_join,
                                .has_collated_set = has_collated_set};
        if (virtual_table_add(query->sandbox, source, error) != STATUS_OK) {
            return error->status;
        }
    }
    query_memory_bound(&query->host);
    Status status = end_bound(query, compile(query, sql, error), error);
    if (status != STATUS_OK) {
        return query->sql.unknown_table != NULL    ? explain_unknown_table(query, error)
               : query->sql.unknown_column != NULL ? explain_unknown_column(query, sql, error)
                                                   : error->status;
    }
    return STATUS_OK;
}

static Query *query_new(const QueryContext *context) {
    Query *query = memory_zeroed(1, sizeof *query);
    query->context = *context;
    return query;
}

static Status hand_over(Query *opened, Status status, Query **query) {
    if (status != STATUS_OK) {
        query_close(opened);
    }
    *query = status == STATUS_OK ? opened : NULL;
    return status;
}

Status query_open(const QueryContext *context, const char *sql, Query **query, Error *error) {
    Query *opened = query_new(context);
    TableList tables = {0};
    Status status = context->catalog == NULL
                        ? STATUS_OK
                        : catalog_list_tables(context->catalog, context->project, &opened->arena,
                                              &tables, error);
    if (status == STATUS_OK) {
        status = prepare(opened, tables, false, sql, error);
    }
    return hand_over(opened, status, query);
}

/* SQLite moves the terms of `where` that are about attributes into the subquery, where they prune.
 */
static const char *index_sql(const TableDefinition *definition, const char *where,
                             const char *expression, Arena *arena) {
    const char *keys = "";
    const char *rows = "rows";
    for (size_t i = 0; i < definition->index.count; i++) {
        const char *name = definition->index.attributes[i].name;
        keys = arena_format(arena, "%s%s%s", keys, i == 0 ? "" : ", ", sql_quote_name(name, arena));
        if (strcasecmp(name, "rows") == 0) {
            rows = INDEX_COLUMN_ROW_COUNT;
        }
    }
    return arena_format(
        arena,
        "SELECT %s FROM (SELECT %s, sum(" INDEX_COLUMN_ROW_COUNT
        ") AS \"%s\" FROM %s GROUP BY %s) WHERE (%s\n) %sORDER BY %s",
        expression == NULL ? "*" : arena_format(arena, "%s, sum(\"%s\")", expression, rows), keys,
        rows, sql_quote_name(definition->name, arena), keys, where == NULL ? "1" : where,
        expression == NULL ? "" : "GROUP BY 1 ", expression == NULL ? keys : "1");
}

Status query_open_index_totals(const QueryContext *context, const Table *table, const char *where,
                               const char *expression, Query **query, Error *error) {
    Query *opened = query_new(context);
    Status status = where == NULL ? STATUS_OK : sql_check_condition(where, error);
    if (status == STATUS_OK) {
        status = prepare(opened, (TableList){table, 1}, true,
                         index_sql(&table->definition, where, expression, &opened->arena), error);
    }
    return hand_over(opened, status, query);
}

Status query_open_index(const QueryContext *context, const Table *table, const char *where,
                        Query **query, Error *error) {
    return query_open_index_totals(context, table, where, NULL, query, error);
}

Status query_open_encoded(const QueryContext *context, const Table *table, const char *where,
                          RowEncoder encoder, Query **query, Error *error) {
    Query *opened = query_new(context);
    opened->context.stream = NULL;
    opened->encoder = encoder;
    Status status = where == NULL ? STATUS_OK : sql_check_condition(where, error);
    if (status == STATUS_OK) {
        const char *sql = arena_format(
            &opened->arena, "SELECT " ENCODED_COLUMN " FROM %s WHERE (%s\n) ORDER BY 1",
            sql_quote_name(table->definition.name, &opened->arena), where == NULL ? "1" : where);
        status = prepare(opened, (TableList){table, 1}, false, sql, error);
    }
    return hand_over(opened, status, query);
}

void query_close(Query *query) {
    if (query == NULL) {
        return;
    }
    sql_query_free(&query->sql);
    sandbox_close(query->sandbox);
    for (size_t i = 0; i < query->source_count; i++) {
        table_source_free(&query->sources[i]);
    }
    arena_free(&query->arena);
    free(query);
}

size_t query_column_count(const Query *query) {
    return query->sql.column_count;
}

const char *const *query_column_names(const Query *query) {
    return query->sql.names;
}

static QueryValue value_of(sqlite3_value *value, SqlKind kind) {
    int64_t integer = 0;
    switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER:
        integer = sqlite3_value_int64(value);
        return (QueryValue){.kind = kind == SQL_KIND_BOOL && (integer == 0 || integer == 1)
                                        ? QUERY_BOOL
                                        : QUERY_INTEGER,
                            .integer = integer};
    case SQLITE_FLOAT:
        return (QueryValue){.kind = QUERY_DOUBLE, .real = sqlite3_value_double(value)};
    case SQLITE_TEXT:
        if (kind == SQL_KIND_TIME && sql_is_exact_time(sql_value_bytes(value), &integer)) {
            return (QueryValue){.kind = QUERY_TIME, .integer = integer};
        }
        return (QueryValue){.kind = QUERY_TEXT, .bytes = sql_value_bytes(value)};
    case SQLITE_BLOB:
        return (QueryValue){.kind = QUERY_BYTES, .bytes = sql_value_bytes(value)};
    default:
        return (QueryValue){.kind = QUERY_NULL};
    }
}

static void read_row(Query *query) {
    const PlainSelect *plain = &query->plain;
    const Loop *loop = plain->source == NULL ? NULL : plain->source->last_started;
    if (loop != NULL && loop->index == NULL) {
        plain_select_values(plain, &loop->scan, query->sql.column_count, query->values);
        return;
    }
    for (size_t i = 0; i < query->sql.column_count; i++) {
        sqlite3_value *value = loop != NULL ? join_index_value(loop->index, plain->fields[i])
                                            : sqlite3_column_value(query->sql.statement, (int)i);
        query->values[i] = value_of(value, query->sql.kinds[i]);
    }
}

Status query_next(Query *query, Error *error) {
    query_memory_bound(&query->host);
    Status status = end_bound(query, sandbox_step(query->sandbox, &query->sql, error), error);
    if (status == STATUS_OK) {
        read_row(query);
    }
    return status;
}

const QueryValue *query_values(const Query *query) {
    return query->values;
}

/* SQLite's name for a row's id, unless columns have taken all three. */
static const char *row_id_name(const Schema *schema) {
    static const char *const names[] = {"_rowid_", "rowid", "oid"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (schema_find_path(schema, names[i]) == FIELD_NONE) {
            return names[i];
        }
    }
    return NULL;
}

Status query_open_places(const QueryContext *context, const Table *table, const char *where,
                         Query **query, Error *error) {
    const char *name = table->definition.name;
    Schema schema = {0};
    if (sql_check_condition(where, error) != STATUS_OK ||
        catalog_load_schema(context->catalog, table->id, &schema, error) != STATUS_OK) {
        return error->status;
    }
    const char *row_id = row_id_name(&schema);
    schema_free(&schema);
    if (row_id == NULL) {
        return error_set(error, STATUS_UNSUPPORTED,
                         "the rows of table \"%s\" cannot be told apart while it has columns "
                         "_rowid_, rowid and oid",
                         name);
    }
    Arena arena = {0};
    Status status = query_open(context,
                               arena_format(&arena, "SELECT %s FROM %s WHERE (%s\n)", row_id,
                                            sql_quote_name(name, &arena), where),
                               query, error);
    arena_free(&arena);
    if (status != STATUS_OK) {
        return status;
    }
    const TableSource *source = (*query)->placed = find_source(*query, name);
    if (source == NULL || source->table->id != table->id ||
        row_id_name(&source->schema) != row_id) {
        status = error_set(error, STATUS_CONFLICT,
                           "table \"%s\" has been changed by another worker", name);
    }
    return hand_over(*query, status, query);
}

RowPlace query_place(const Query *query) {
    return table_source_place(query->placed, sqlite3_column_int64(query->sql.statement, 0));
}

QueryStats query_stats(const Query *query) {
    QueryStats stats = {0};
    for (size_t i = 0; i < query->source_count; i++) {
        const TableSource *source = &query->sources[i];
        stats.parts_read += (int64_t)source->first_row_ids.count;
        stats.parts_total += source->snapshot.totals.part_count;
        stats.bytes_read += source->bytes_read;
        stats.bytes_total += source->snapshot.totals.size_bytes;
    }
    return stats;
}
