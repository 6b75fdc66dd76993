/* Expressions, by precedence climbing. */
#include "jobs/sql/functions.h"
#include "jobs/sql/translator.h"

/* SQLite's, loosest first. */
typedef enum {
    LEVEL_NONE,
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_EQUALITY,
    LEVEL_ORDER,
    LEVEL_BITS,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_CONCATENATION,
    LEVEL_COLLATE,
} Level;

static const char *const operators[] = {
    [LEVEL_OR] = "OR",
    [LEVEL_AND] = "AND",
    [LEVEL_NOT] = "",
    [LEVEL_EQUALITY] = "= == != <> IS IN BETWEEN LIKE GLOB MATCH REGEXP ISNULL NOTNULL NOT",
    [LEVEL_ORDER] = "< <= > >=",
    [LEVEL_BITS] = "& | << >>",
    [LEVEL_SUM] = "+ -",
    [LEVEL_PRODUCT] = "* / %",
    [LEVEL_CONCATENATION] = "|| -> ->>",
    [LEVEL_COLLATE] = "COLLATE",
};

/* Reads operators that bind tighter than `level`. */
static Expression *read_above(Translator *translator, Level level);

void expression_list_add(Translator *translator, ExpressionList *list, Expression *expression) {
    list->items = arena_grow(translator->arena, list->items, &list->capacity, list->count + 1,
                             sizeof(Expression *));
    list->items[list->count++] = expression;
}

static ExpressionList list_of(Expression **items, size_t count) {
    return (ExpressionList){items, count, count};
}

/* Of the tokens from `first` to the last one taken. */
static Expression *expression_since(Translator *translator, size_t first, SqlKind kind) {
    Expression *expression = arena_zeroed(translator->arena, 1, sizeof *expression);
    *expression =
        (Expression){.kind = kind, .first = first, .last = MAX_OF(translator->at, first + 1) - 1};
    return expression;
}

Expression *translate_expression(Translator *translator) {
    return read_above(translator, LEVEL_NONE);
}

ExpressionList translate_expressions(Translator *translator) {
    ExpressionList list = {0};
    while (translator_peek(translator, 0)->kind != TOKEN_END &&
           !translator_sees(translator, ") ; UNION INTERSECT EXCEPT")) {
        if (!translator_accept(translator,
                               ", WHERE GROUP HAVING ORDER BY LIMIT AS DISTINCT ALL AND")) {
            expression_list_add(translator, &list, translate_expression(translator));
        }
    }
    return list;
}

ExpressionList translate_parenthesis(Translator *translator) {
    if (!translator_sees(translator, "(")) {
        return (ExpressionList){0};
    }
    const Token *opener = translator_take(translator);
    ExpressionList list = translate_expressions(translator);
    translator_leave(translator, opener);
    return list;
}

static Expression *read_case(Translator *translator, size_t first) {
    ExpressionList compared = {0};
    ExpressionList results = {0};
    bool has_subject = !translator_sees(translator, "WHEN");
    if (has_subject) {
        expression_list_add(translator, &compared, translate_expression(translator));
    }
    while (translator_sees(translator, "WHEN THEN ELSE")) {
        ExpressionList *list = token_is(translator_take(translator), "WHEN") ? &compared : &results;
        expression_list_add(translator, list, translate_expression(translator));
    }
    translator_accept(translator, "END");
    if (has_subject) {
        times_unify(translator, compared);
    }
    return expression_since(translator, first, kind_of_choice(results));
}

/* Left to SQLite, a cast to a type of time would give the year as a number, and so would a time's
 * cast to any type that it does not take for text. */
static Expression *read_cast(Translator *translator, size_t first) {
    const Token *opener = translator_take(translator);
    const Expression *operand = translate_expression(translator);
    translator_accept(translator, "AS");
    Token *type = translator_peek(translator, 0);
    bool is_time = token_is(type, "TIMESTAMP TIMESTAMPTZ DATETIME");
    if (is_time || token_is(type, "DATE")) {
        expression_wrap(translator, operand, is_time ? "instant(" : "date(instant(",
                        is_time ? ")" : "))");
        type->replacement = "TEXT";
    } else if (!token_is(type, "TEXT VARCHAR CHAR CHARACTER CLOB BLOB")) {
        times_refuse_arithmetic(translator, operand);
    }
    translator_leave(translator, opener);
    return expression_since(translator, first, is_time ? SQL_KIND_TIME : SQL_KIND_PLAIN);
}

static void note_window(Expression *call, ExpressionList arguments) {
    Error ignored; /* reported when the function runs */
    const Expression *time = arguments.items[0];
    const char *duration = arguments.items[1]->constant;
    if (time->column != NULL && time->kind == SQL_KIND_TIME && duration != NULL &&
        sql_parse_window(duration, &call->window_us, &ignored) == STATUS_OK) {
        call->windowed = time;
    }
}

static void apply_function(Translator *translator, Token *name, ExpressionList arguments,
                           Expression *call) {
    Expression **items = arguments.items;
    if (token_is(name, "instant")) {
        call->kind = SQL_KIND_TIME;
    } else if (token_is(name, "timewindow") && arguments.count == 2) {
        call->kind = SQL_KIND_TIME;
        note_window(call, arguments);
    } else if (token_is(name, "datetime") && items[0]->kind == SQL_KIND_TIME) {
        /* Its text has a space where an ISO constant has a T. */
        call->kind = SQL_KIND_MIXED_TIME;
    } else if (token_is(name, "date datetime")) {
        call->kind = SQL_KIND_DATE_TEXT;
    } else if (token_is(name, "julianday")) {
        call->kind = SQL_KIND_JULIAN_DAY;
    } else if (token_is(name, "in_box") && arguments.count == 5) {
        call->kind = SQL_KIND_BOOL;
        name->replacement = SQL_TOUCHES_BOX;
        expression_wrap(translator, &(Expression){.first = items[1]->first, .last = items[4]->last},
                        SQL_BOX "(", ")");
    } else if (token_is(name, "min max nullif")) {
        times_unify(translator, arguments);
        call->kind = token_is(name, "nullif") ? items[0]->kind : kind_of_choice(arguments);
    } else if (token_is(name, "coalesce ifnull")) {
        call->kind = kind_of_choice(arguments);
    } else if (token_is(name, "iif")) {
        call->kind = kind_of_choice(list_of(items + 1, arguments.count - 1));
    } else if (token_is(name, "lag lead") && arguments.count == 3) {
        call->kind = kind_of_choice(list_of((Expression *[]){items[0], items[2]}, 2));
    } else if (token_is(name,
                        "lag lead first_value last_value nth_value likely unlikely likelihood")) {
        call->kind = items[0]->kind;
    } else if (token_is(name, "sum total avg")) {
        times_refuse_arithmetic(translator, items[0]);
    }
}

static Expression *read_call(Translator *translator, size_t first) {
    ExpressionList arguments = translate_parenthesis(translator);
    if (translator_sees(translator, "FILTER") && token_is(translator_peek(translator, 1), "(")) {
        translator_take(translator);
        translate_parenthesis(translator);
    }
    if (translator_sees(translator, "OVER") &&
        !token_is(translator_peek(translator, 1), ", ) ; FROM")) {
        translator_take(translator);
        if (translator_sees(translator, "(")) {
            translate_parenthesis(translator);
        } else {
            translator_take(translator);
        }
    }
    Expression *call = expression_since(translator, first, SQL_KIND_PLAIN);
    if (arguments.count > 0) {
        apply_function(translator, &translator->tokens->items[first], arguments, call);
    }
    return call;
}

static Expression *read_column(Translator *translator, size_t first) {
    const Token *token = &translator->tokens->items[first];
    const char *table = NULL;
    const char *name = token_value(token, translator->arena);
    while (translator_accept(translator, ".")) {
        table = name;
        name = token_value(translator_take(translator), translator->arena);
    }
    SqlKind kind = table == NULL && token_is(token, "TRUE FALSE") ? SQL_KIND_BOOL
                   : table == NULL && token_is(token, "CURRENT_DATE CURRENT_TIMESTAMP")
                       ? SQL_KIND_DATE_TEXT
                       : translate_column_kind(translator, table, name);
    Expression *expression = expression_since(translator, first, kind);
    expression->column = name;
    const Expression *aliased = table == NULL ? translate_alias(translator, name) : NULL;
    if (aliased != NULL) {
        expression->windowed = aliased->windowed;
        expression->window_us = aliased->window_us;
    }
    return expression;
}

static Expression *read_parenthesised(Translator *translator) {
    size_t first = translator->at;
    if (translator_sees_subquery(translator)) {
        Relation result = translate_subquery(translator);
        Expression *value = expression_since(
            translator, first, result.count == 1 ? result.columns[0].kind : SQL_KIND_PLAIN);
        for (size_t i = 0; i < result.count && result.count > 1; i++) {
            expression_list_add(translator, &value->row,
                                times_sole_operand(translator, &result.columns[i]));
        }
        return value;
    }
    ExpressionList members = translate_parenthesis(translator);
    Expression *expression = expression_since(translator, first, SQL_KIND_PLAIN);
    if (members.count == 1) {
        const Expression *inner = members.items[0];
        expression->kind = inner->kind;
        expression->column = inner->column;
        expression->row = inner->row;
    } else {
        expression->row = members;
    }
    return expression;
}

static Expression *read_operand(Translator *translator) {
    size_t first = translator->at;
    if (translator_sees(translator, "(")) {
        return read_parenthesised(translator);
    }
    const Token *token = translator_take(translator);
    if (token_is(token, "NOT EXISTS")) {
        read_above(translator, token_is(token, "NOT") ? LEVEL_NOT : LEVEL_COLLATE);
        return expression_since(translator, first, SQL_KIND_BOOL);
    }
    if (token_is(token, "- + ~")) {
        SqlKind kind = read_above(translator, LEVEL_COLLATE)->kind;
        return expression_since(translator, first, token_is(token, "+") ? kind : SQL_KIND_PLAIN);
    }
    if (token_is(token, "CASE")) {
        return read_case(translator, first);
    }
    if (token_is(token, "NULL")) {
        return expression_since(translator, first, SQL_KIND_NULL);
    }
    bool is_name = token->kind == TOKEN_WORD || token->kind == TOKEN_QUOTED;
    if (is_name && translator_sees(translator, "(")) {
        return token_is(token, "CAST") ? read_cast(translator, first)
                                       : read_call(translator, first);
    }
    if (is_name || translator_sees(translator, ".")) {
        return read_column(translator, first);
    }
    Expression *expression = expression_since(translator, first, SQL_KIND_PLAIN);
    if (token->kind == TOKEN_STRING || token->kind == TOKEN_NUMBER) {
        expression->constant = token_value(token, translator->arena);
    }
    return expression;
}

static void compare_with_relation(Translator *translator, Expression *subject, Relation relation) {
    ExpressionList members = subject->row.count > 0 ? subject->row : list_of(&subject, 1);
    for (size_t i = 0; i < MIN_OF(members.count, relation.count); i++) {
        ExpressionList compared = {0};
        times_list_operands(translator, &relation.columns[i], &compared);
        expression_list_add(translator, &compared, members.items[i]);
        times_unify(translator, compared);
    }
}

/* The values on the right of IN, if they are listed. */
static ExpressionList read_set(Translator *translator, Expression *subject) {
    if (translator_sees_subquery(translator)) {
        compare_with_relation(translator, subject, translate_subquery(translator));
    } else if (translator_sees(translator, "(")) {
        return translate_parenthesis(translator);
    } else {
        const Expression *table = read_operand(translator);
        if (table->column != NULL) {
            compare_with_relation(
                translator, subject,
                translate_relation_named(translator, table->column, table->last > table->first));
        }
    }
    return (ExpressionList){0};
}

/* One stray word makes a column of numbers a string column, where '100' sorts before '50'. */
static void refuse_text_order(Translator *translator, const Expression *text,
                              const Expression *other) {
    const Token *last = &translator->tokens->items[other->last];
    bool is_number = last->kind == TOKEN_NUMBER && other->last - other->first <= 1;
    if (text->kind != SQL_KIND_STRING || text->column == NULL || !is_number ||
        translator->status != STATUS_OK) {
        return;
    }
    const char *name = sql_quote_name(text->column, translator->arena);
    error_set(translator->error, STATUS_USAGE,
              "%s is a string column, so it would be compared with a number as text", name);
    translator->status = error_hint(
        translator->error,
        "write CAST(%s AS REAL) to compare numbers, or put the number in 'single quotes'", name);
}

static Expression *read_comparison(Translator *translator, Expression *subject, Level level) {
    bool is_negated = translator_accept(translator, "NOT");
    const Token *verb = translator_take(translator);
    ExpressionList others = {0};
    if (token_is(verb, "IN")) {
        others = read_set(translator, subject);
    } else if (token_is(verb, "LIKE GLOB MATCH REGEXP")) {
        do {
            read_above(translator, level);
        } while (translator_accept(translator, "ESCAPE"));
    } else if (!token_is(verb, "ISNULL NOTNULL NULL")) {
        if (token_is(verb, "IS")) {
            translator_accept(translator, "NOT");
            translator_accept(translator, "DISTINCT");
            translator_accept(translator, "FROM");
        }
        bool is_range = token_is(verb, "BETWEEN");
        expression_list_add(translator, &others,
                            read_above(translator, is_range ? LEVEL_AND : level));
        if (is_range && translator_accept(translator, "AND")) {
            expression_list_add(translator, &others, read_above(translator, level));
        }
    }
    for (size_t i = 0; i < others.count && token_is(verb, "< <= > >= BETWEEN"); i++) {
        refuse_text_order(translator, subject, others.items[i]);
        refuse_text_order(translator, others.items[i], subject);
    }
    ExpressionList compared = others;
    expression_list_add(translator, &compared, subject);
    times_unify(translator, compared);

    Expression *comparison = expression_since(translator, subject->first, SQL_KIND_BOOL);
    /* SQLite would hand a table the members one by one, and then lose rows or repeat them. */
    if (token_is(verb, "IN") && subject->row.count > 1) {
        expression_wrap(translator, comparison, "+(", ")");
    }
    if (!is_negated && others.count > 0) {
        ExpressionList none = {0};
        ExpressionList left = list_of(&subject, 1);
        times_bound_window(translator, comparison, subject,
                           token_is(verb, "= == IN BETWEEN > >=") ? others : none,
                           token_is(verb, "= == IN BETWEEN < <=") ? others : none);
        times_bound_window(translator, comparison, others.items[0],
                           token_is(verb, "= == < <=") ? left : none,
                           token_is(verb, "= == > >=") ? left : none);
    }
    return comparison;
}

static Level next_level(const Translator *translator) {
    for (Level level = LEVEL_OR; level <= LEVEL_COLLATE; level++) {
        if (translator_sees(translator, operators[level])) {
            return level;
        }
    }
    return LEVEL_NONE;
}

static Expression *read_operation(Translator *translator, Expression *left, Level level) {
    if (level == LEVEL_EQUALITY || level == LEVEL_ORDER) {
        return read_comparison(translator, left, level);
    }
    translator_take(translator);
    if (level == LEVEL_COLLATE) {
        translator_take(translator);
        return expression_since(translator, left->first, left->kind);
    }
    const Expression *right = read_above(translator, level);
    if (level == LEVEL_SUM || level == LEVEL_PRODUCT) {
        times_refuse_arithmetic(translator, left);
        times_refuse_arithmetic(translator, right);
    }
    if (level == LEVEL_SUM && left->kind == SQL_KIND_JULIAN_DAY && right->constant != NULL) {
        return expression_since(translator, left->first, SQL_KIND_JULIAN_DAY);
    }
    return expression_since(translator, left->first,
                            level <= LEVEL_AND ? SQL_KIND_BOOL : SQL_KIND_PLAIN);
}

static Expression *read_above(Translator *translator, Level level) {
    Expression *expression = read_operand(translator);
    for (Level next = next_level(translator); next > level; next = next_level(translator)) {
        expression = read_operation(translator, expression, next);
    }
    return expression;
}
