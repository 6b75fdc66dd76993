/* Queries: which names are in scope where, and of what kind each column is. */
#include <strings.h>

#include "jobs/sql/translator.h"

#define JOIN_WORDS ", JOIN NATURAL LEFT RIGHT FULL OUTER INNER CROSS"

/* Each `*` copies columns, and SQLite does not look into a common table that nothing uses. */
enum { MAX_COLUMNS_IN_ALL = 1000000 };

static bool sees_clause(const Translator *translator) {
    /* WINDOW is also a name. */
    return translator_sees(translator,
                           "FROM WHERE GROUP HAVING ORDER LIMIT UNION INTERSECT EXCEPT ) ;") ||
           (translator_sees(translator, "WINDOW") &&
            token_is(translator_peek(translator, 2), "AS") &&
            token_is(translator_peek(translator, 3), "("));
}

static bool is_named(const char *name, const char *wanted) {
    return name != NULL && strcasecmp(name, wanted) == 0;
}

static void log_name(Translator *translator, NameLog *log, const char *name) {
    log->items =
        arena_grow(translator->arena, log->items, &log->capacity, log->count + 1, sizeof name);
    log->items[log->count++] = name;
}

/* SQLite lets a name be used before its definition, where it was not known to stand for times. */
static void refuse_early_use(Translator *translator, NameLog log, size_t first, const char *name) {
    for (size_t i = first; i < log.count && translator->status == STATUS_OK; i++) {
        if (is_named(name, log.items[i])) {
            error_set(translator->error, STATUS_USAGE,
                      "%s has times, and is used before it is defined",
                      sql_quote_name(name, translator->arena));
            translator->status =
                error_hint(translator->error, "put a common table before its users, and in ON "
                                              "write out what an alias stands for");
        }
    }
}

static void add_column(Translator *translator, Relation *relation, RelationColumn column) {
    relation->columns = arena_grow(translator->arena, relation->columns, &relation->capacity,
                                   relation->count + 1, sizeof column);
    relation->columns[relation->count++] = column;
    if (++translator->column_count > MAX_COLUMNS_IN_ALL && translator->status == STATUS_OK) {
        translator->status =
            error_set(translator->error, STATUS_LIMIT,
                      "the query's tables and subqueries have more than %d columns in all",
                      MAX_COLUMNS_IN_ALL);
    }
}

static RelationColumn *find_column(const Relation *relation, const char *name) {
    for (size_t i = 0; i < relation->count; i++) {
        if (is_named(relation->columns[i].name, name)) {
            return &relation->columns[i];
        }
    }
    return NULL;
}

static Relation *add_relation(Translator *translator, RelationList *list, Relation relation) {
    list->items = arena_grow(translator->arena, list->items, &list->capacity, list->count + 1,
                             sizeof relation);
    list->items[list->count] = relation;
    return &list->items[list->count++];
}

/* Adds the columns that `*` stands for. */
static void add_columns_of(Translator *translator, Relation *to, const Relation *from,
                           bool with_merged) {
    for (size_t i = 0; i < from->count && translator->status == STATUS_OK; i++) {
        const RelationColumn *column = &from->columns[i];
        if (with_merged || !column->is_merged) {
            add_column(translator, to,
                       (RelationColumn){.name = column->name,
                                        .kind = column->kind,
                                        .copies_no_time = column->kind != SQL_KIND_TIME &&
                                                          column->kind != SQL_KIND_NULL});
        }
    }
}

SqlKind translate_column_kind(Translator *translator, const char *table, const char *name) {
    for (const Scope *scope = translator->scope; scope != NULL; scope = scope->outer) {
        const RelationColumn *column = NULL;
        for (size_t i = 0; i < scope->from.count && column == NULL; i++) {
            if (table == NULL || is_named(scope->from.items[i].name, table)) {
                column = find_column(&scope->from.items[i], name);
            }
        }
        if (column == NULL && table == NULL) {
            column = find_column(&scope->result, name);
        }
        if (column != NULL) {
            return column->kind;
        }
    }
    if (table == NULL) {
        log_name(translator, &translator->unknown_columns, name);
    }
    return SQL_KIND_PLAIN;
}

const Expression *translate_alias(const Translator *translator, const char *name) {
    const Scope *scope = translator->scope;
    for (size_t i = 0; i < scope->from.count; i++) {
        if (find_column(&scope->from.items[i], name) != NULL) {
            return NULL;
        }
    }
    const RelationColumn *column = find_column(&scope->result, name);
    return column == NULL || column->sources.count != 1 ? NULL : column->sources.items[0];
}

Relation translate_relation_named(Translator *translator, const char *name, bool is_qualified) {
    Relation relation = {.name = name};
    for (const Scope *scope = translator->scope; scope != NULL && !is_qualified;
         scope = scope->outer) {
        for (size_t i = 0; i < scope->common.count; i++) {
            if (is_named(scope->common.items[i].name, name)) {
                add_columns_of(translator, &relation, &scope->common.items[i], true);
                return relation;
            }
        }
    }
    if (!is_qualified) {
        log_name(translator, &translator->table_names, name);
    }
    const Schema *schema =
        translator->find_table == NULL ? NULL : translator->find_table(translator->context, name);
    for (size_t i = 0; schema != NULL && i < schema->count && translator->status == STATUS_OK;
         i++) {
        const Field *field = &schema->fields[i];
        SqlKind kind = field->type == COLUMN_TIMESTAMP ? SQL_KIND_TIME
                       : field->type == COLUMN_BOOL    ? SQL_KIND_BOOL
                       : field->type == COLUMN_STRING  ? SQL_KIND_STRING
                                                       : SQL_KIND_PLAIN;
        if (field->type != COLUMN_STRUCT) {
            add_column(translator, &relation,
                       (RelationColumn){.name = field->path,
                                        .kind = kind,
                                        .copies_no_time = kind != SQL_KIND_TIME});
        }
    }
    return relation;
}

/* json_each and json_tree are the only functions that give a table. */
static Relation json_relation(Translator *translator, const char *name) {
    static const char *const names[] = {"key", "value",  "type",    "atom",
                                        "id",  "parent", "fullkey", "path"};
    Relation relation = {.name = name};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        add_column(translator, &relation, (RelationColumn){.name = names[i]});
    }
    return relation;
}

static const char *take_name(Translator *translator) {
    return token_value(translator_take(translator), translator->arena);
}

static const char *read_alias(Translator *translator, const char *otherwise) {
    TokenKind kind = translator_peek(translator, 0)->kind;
    bool is_name = kind == TOKEN_WORD || kind == TOKEN_QUOTED || kind == TOKEN_STRING;
    if (translator_accept(translator, "AS") ||
        (is_name && !sees_clause(translator) &&
         !translator_sees(translator, "ON USING NOT INDEXED " JOIN_WORDS))) {
        return take_name(translator);
    }
    return otherwise;
}

static void read_from(Translator *translator);

static Relation read_source(Translator *translator) {
    Relation relation = {0};
    if (translator_sees_subquery(translator)) {
        relation = translate_subquery(translator);
    } else if (translator_sees(translator, "(")) {
        /* Its tables join the scope themselves, and an alias names all their columns. */
        const Token *opener = translator_take(translator);
        const RelationList *from = &translator->scope->from;
        size_t first = from->count;
        read_from(translator);
        translator_leave(translator, opener);
        for (size_t i = first; i < from->count; i++) {
            add_columns_of(translator, &relation, &from->items[i], false);
        }
        for (size_t i = 0; i < relation.count; i++) {
            relation.columns[i].is_merged = true;
        }
    } else {
        const char *name = take_name(translator);
        bool is_qualified = translator_sees(translator, ".");
        while (translator_accept(translator, ".")) {
            name = take_name(translator);
        }
        relation = translator_sees(translator, "(")
                       ? json_relation(translator, name)
                       : translate_relation_named(translator, name, is_qualified);
        translate_parenthesis(translator);
    }
    relation.name = read_alias(translator, relation.name);
    translator_accept(translator, "NOT");
    translator_accept(translator, "INDEXED");
    return relation;
}

/* `column` is of the table that is being joined to the first `left_count` of the scope. */
static void merge_with_namesake(Translator *translator, size_t left_count, RelationColumn *column) {
    const RelationList *left = &translator->scope->from;
    for (size_t i = 0; i < left_count && column->name != NULL && !column->is_merged; i++) {
        const RelationColumn *namesake = find_column(&left->items[i], column->name);
        if (namesake != NULL) {
            column->is_merged = true;
            times_check_joined(translator, namesake->kind, column->kind);
        }
    }
}

static void read_from(Translator *translator) {
    bool is_natural = false;
    do {
        size_t left_count = translator->scope->from.count;
        Relation source = read_source(translator);
        for (size_t i = 0; i < source.count && is_natural; i++) {
            merge_with_namesake(translator, left_count, &source.columns[i]);
        }
        add_relation(translator, &translator->scope->from, source);
        if (translator_accept(translator, "ON")) {
            translate_expression(translator);
        }
        ExpressionList shared = translator_accept(translator, "USING")
                                    ? translate_parenthesis(translator)
                                    : (ExpressionList){0};
        for (size_t i = 0; i < shared.count; i++) {
            RelationColumn *column = shared.items[i]->column == NULL
                                         ? NULL
                                         : find_column(&source, shared.items[i]->column);
            if (column != NULL) {
                merge_with_namesake(translator, left_count, column);
            }
        }
        is_natural = false;
        while (translator_sees(translator, JOIN_WORDS) && !translator_sees(translator, ", JOIN")) {
            is_natural |= token_is(translator_take(translator), "NATURAL");
        }
    } while (translator_accept(translator, ", JOIN"));
}

/* Moves to this arm's FROM, or to where it would be. */
static void skip_result_columns(Translator *translator) {
    while (translator_peek(translator, 0)->kind != TOKEN_END && !sees_clause(translator)) {
        const Token *token = translator_take(translator);
        if (token_is(token, "(")) {
            translator_leave(translator, token);
        }
        if (token_is(token, "DISTINCT")) {
            translator_accept(translator, "FROM");
        }
    }
}

static RelationColumn column_of(Translator *translator, Expression *expression) {
    RelationColumn column = {.name = expression->column, .kind = expression->kind};
    expression_list_add(translator, &column.sources, expression);
    return column;
}

static void read_result_column(Translator *translator, Relation *result) {
    bool is_qualified = token_is(translator_peek(translator, 1), ".") &&
                        token_is(translator_peek(translator, 2), "*");
    if (!is_qualified && !translator_accept(translator, "*")) {
        RelationColumn column = column_of(translator, translate_expression(translator));
        column.name = read_alias(translator, column.name);
        add_column(translator, result, column);
        return;
    }
    const char *table = is_qualified ? take_name(translator) : NULL;
    translator->at += is_qualified ? 2 : 0;
    const RelationList *from = &translator->scope->from;
    for (size_t i = 0; i < from->count; i++) {
        if (table == NULL || is_named(from->items[i].name, table)) {
            add_columns_of(translator, result, &from->items[i], is_qualified);
        }
    }
}

/* Adds the rows of `other`, as UNION does. */
static void combine(Translator *translator, Relation *result, const Relation *other) {
    if (result->count == 0) {
        *result = *other;
        return;
    }
    for (size_t i = 0; i < MIN_OF(result->count, other->count); i++) {
        RelationColumn *column = &result->columns[i];
        ExpressionList sources = other->columns[i].sources;
        for (size_t j = 0; j < sources.count; j++) {
            expression_list_add(translator, &column->sources, sources.items[j]);
        }
        column->copies_no_time |= other->columns[i].copies_no_time;
        column->kind = kind_of_either(column->kind, other->columns[i].kind);
    }
}

static Relation read_values(Translator *translator) {
    Relation result = {0};
    do {
        ExpressionList values = translate_parenthesis(translator);
        Relation row = {0};
        for (size_t i = 0; i < values.count; i++) {
            add_column(translator, &row, column_of(translator, values.items[i]));
            row.columns[i].name = arena_format(translator->arena, "column%zu", i + 1);
        }
        combine(translator, &result, &row);
    } while (translator_accept(translator, ","));
    return result;
}

/* FROM is read first, since it gives the result columns their meaning. */
static Relation read_arm(Translator *translator) {
    if (token_is(translator_take(translator), "VALUES")) {
        return read_values(translator);
    }
    Scope scope = {.outer = translator->scope};
    translator->scope = &scope;
    translator_accept(translator, "DISTINCT ALL");
    size_t columns_start = translator->at;
    skip_result_columns(translator);
    size_t first_unknown = translator->unknown_columns.count;
    if (translator_accept(translator, "FROM")) {
        read_from(translator);
    }
    NameLog unknown_in_from = translator->unknown_columns;
    size_t clauses_start = translator->at;

    Relation result = {0};
    translator->at = columns_start;
    do {
        read_result_column(translator, &result);
    } while (translator_accept(translator, ","));
    for (size_t i = 0; i < result.count; i++) {
        if (kind_holds_times(result.columns[i].kind)) {
            refuse_early_use(translator, unknown_in_from, first_unknown, result.columns[i].name);
        }
    }
    scope.result = result;
    translator->at = MAX_OF(translator->at, clauses_start);
    translate_expressions(translator);
    translator->scope = scope.outer;
    return result;
}

static Relation read_query(Translator *translator, Relation *defined);

/* `first_name` is where the WITH began in the log of table names. */
static void read_common_table(Translator *translator, size_t first_name) {
    Relation *defined = add_relation(translator, &translator->scope->common,
                                     (Relation){.name = take_name(translator)});
    ExpressionList names = translate_parenthesis(translator);
    for (size_t i = 0; i < names.count; i++) {
        add_column(translator, defined, (RelationColumn){.name = names.items[i]->column});
    }
    translator_accept(translator, "AS");
    translator_accept(translator, "NOT");
    translator_accept(translator, "MATERIALIZED");
    if (translator_sees(translator, "(")) {
        const Token *opener = translator_take(translator);
        read_query(translator, defined);
        translator_leave(translator, opener);
    }
    for (size_t i = 0; i < defined->count; i++) {
        if (kind_holds_times(defined->columns[i].kind)) {
            refuse_early_use(translator, translator->table_names, first_name, defined->name);
            break;
        }
    }
}

/* `defined`, if given, is the common table that this query defines. It is brought up to date after
 * each arm, since the next may refer to it. */
static Relation read_query(Translator *translator, Relation *defined) {
    Scope scope = {.outer = translator->scope};
    translator->scope = &scope;
    if (translator_accept(translator, "WITH")) {
        translator_accept(translator, "RECURSIVE");
        size_t first_name = translator->table_names.count;
        do {
            read_common_table(translator, first_name);
        } while (translator_accept(translator, ","));
    }
    Relation result = {0};
    bool compares_rows = false;
    do {
        translator_accept(translator, "ALL");
        Relation arm = read_arm(translator);
        for (size_t i = 0; compares_rows && i < MIN_OF(result.count, arm.count); i++) {
            times_unify_columns(translator, &result.columns[i], &arm.columns[i]);
        }
        compares_rows = translator_sees(translator, "INTERSECT EXCEPT");
        combine(translator, &result, &arm);
        for (size_t i = 0; defined != NULL && i < result.count; i++) {
            if (i == defined->count) {
                add_column(translator, defined, (RelationColumn){.name = result.columns[i].name});
            }
            defined->columns[i].kind = result.columns[i].kind;
        }
    } while (translator_accept(translator, "UNION INTERSECT EXCEPT"));
    translator->scope = scope.outer;
    return result;
}

Relation translate_subquery(Translator *translator) {
    const Token *opener = translator_take(translator);
    Relation result = read_query(translator, NULL);
    translator_leave(translator, opener);
    return result;
}

Status sql_translate(Tokens *tokens, SqlTableFinder find_table, void *context, Arena *arena,
                     Translation *translation, Error *error) {
    Translator translator = {.tokens = tokens,
                             .find_table = find_table,
                             .context = context,
                             .arena = arena,
                             .error = error};
    Relation result = read_query(&translator, NULL);
    SqlKind *kinds = arena_zeroed(arena, result.count, sizeof *kinds);
    for (size_t i = 0; i < result.count; i++) {
        kinds[i] = result.columns[i].kind;
    }
    *translation = (Translation){tokens_write(tokens, arena), kinds, result.count};
    return translator.status;
}
