#include "jobs/query/plain_select.h"

#include <math.h>
#include <strings.h>

#include "base/text.h"

/* NULL for what is not a name, and for a keyword, which may or may not be one. */
static const char *name_of(const Token *token, Arena *arena) {
    bool is_name = token->kind == TOKEN_QUOTED ||
                   (token->kind == TOKEN_WORD &&
                    !sqlite3_keyword_check((const char *)token->text.data, (int)token->text.size));
    return is_name ? token_value(token, arena) : NULL;
}

/* Whether the clauses neither rearrange rows nor start another loop, as "IN table" does too. */
static bool only_chooses_rows(const Token *token) {
    bool does = token->kind == TOKEN_END || token_is(token, "WHERE LIMIT ;");
    for (; does && token->kind != TOKEN_END; token++) {
        does = !token_is(token, "SELECT VALUES GROUP HAVING WINDOW ORDER UNION INTERSECT EXCEPT") &&
               (!token_is(token, "IN") || token_is(token + 1, "("));
    }
    return does;
}

static TableSource *source_named(const char *name, TableSource *sources, size_t count) {
    for (TableSource *each = sources; name != NULL && each < sources + count; each++) {
        if (table_source_is_loaded(each) && strcasecmp(each->table->definition.name, name) == 0) {
            return each;
        }
    }
    return NULL;
}

/* NULL unless the tokens up to `end` are names of columns and stars, with commas between. */
static const int32_t *read_fields(const TableSource *source, const Token *token, const Token *end,
                                  Arena *arena, size_t *count) {
    int32_t *fields = NULL;
    for (size_t capacity = 0; token < end; token += 2) {
        const int32_t *added = source->column_fields;
        size_t added_count = source->column_count;
        int32_t field = FIELD_NONE;
        if (!token_is(token, "*")) {
            const char *name = name_of(token, arena);
            field = name == NULL ? FIELD_NONE : schema_find_path(&source->schema, name);
            if (field == FIELD_NONE || source->schema.fields[field].type == COLUMN_STRUCT) {
                return NULL;
            }
            added = &field;
            added_count = 1;
        }
        if (token + 1 < end && !token_is(token + 1, ",")) {
            return NULL;
        }
        fields = arena_grow(arena, fields, &capacity, *count + added_count, sizeof *fields);
        memcpy(fields + *count, added, added_count * sizeof *fields);
        *count += added_count;
    }
    return fields;
}

PlainSelect plain_select_of(const char *sql, TableSource *sources, size_t source_count,
                            Arena *arena) {
    Arena scratch = {0};
    const Token *first = tokens_of(sql, &scratch).items;
    const Token *from = first;
    while (from->kind != TOKEN_END && !token_is(from, "FROM")) {
        from++;
    }
    TableSource *source = token_is(first, "SELECT") && from->kind != TOKEN_END
                              ? source_named(name_of(from + 1, &scratch), sources, source_count)
                              : NULL;
    size_t count = 0;
    const int32_t *fields = source != NULL && only_chooses_rows(from + 2)
                                ? read_fields(source, first + 1, from, arena, &count)
                                : NULL;
    PlainSelect select = {0};
    if (fields != NULL) {
        for (size_t i = 0; i < count; i++) {
            source->is_taken[fields[i]] = true;
        }
        select = (PlainSelect){source, fields,
                               arena_format(arena, "SELECT 0 %s", (const char *)from->text.data)};
    }
    arena_free(&scratch);
    return select;
}

/* What it would be after sql_result_cell. */
static inline void read_value(const Column *column, ColumnType type, size_t row,
                              QueryValue *value) {
    if (column->present[row] == 0) {
        value->kind = QUERY_NULL;
    } else if (type == COLUMN_DOUBLE) {
        value->kind = isnan(column->doubles[row]) ? QUERY_NULL : QUERY_DOUBLE;
        value->real = column->doubles[row];
    } else if (type == COLUMN_BOOL) {
        value->kind = QUERY_BOOL;
        value->integer = column->bools[row];
    } else if (column_type_is_bytes(type)) {
        Slice bytes = column_bytes(column, row);
        value->kind = type == COLUMN_BINARY && !utf8_is_valid(bytes) ? QUERY_BYTES : QUERY_TEXT;
        value->bytes = bytes.size == 0 ? slice_of_string("") : bytes;
    } else {
        value->kind = type == COLUMN_TIMESTAMP ? QUERY_TIME : QUERY_INTEGER;
        value->integer = column->integers[row];
    }
}

void plain_select_values(const PlainSelect *select, const Scan *scan, size_t count,
                         QueryValue *values) {
    const Column *columns = scan->batch.columns;
    const Field *fields = scan->batch.schema.fields;
    size_t row = scan->row;
    for (size_t i = 0; i < count; i++) {
        int32_t field = select->fields[i];
        read_value(&columns[field], fields[field].type, row, &values[i]);
    }
}
