/* For the translate*.c files only. They read no more of the grammar than they need: SQLite has
 * already checked it, so whatever they do not know they step over. */
#pragma once

#include "jobs/sql/translate.h"

typedef struct Expression Expression;

typedef struct {
    Expression **items;
    size_t count;
    size_t capacity;
} ExpressionList;

struct Expression {
    SqlKind kind;
    size_t first; /* its tokens */
    size_t last;
    const char *constant;       /* the value of a string or a number, or NULL */
    const char *column;         /* the name of the column that it merely refers to, or NULL */
    ExpressionList row;         /* the members of a row value */
    const Expression *windowed; /* for timewindow(column, constant): the column */
    int64_t window_us;
    bool is_beyond_edit; /* it stands for a column that no tokens of the query name */
};

typedef struct {
    const char *name; /* or NULL */
    SqlKind kind;
    bool is_merged;         /* into a namesake, by USING, so that `*` leaves it out */
    bool copies_no_time;    /* in some arm it came by `*`, and holds other things than times */
    ExpressionList sources; /* its expression in each arm of the query; none for `*` */
} RelationColumn;

/* A table, a subquery or a query's result. */
typedef struct {
    const char *name; /* or NULL */
    RelationColumn *columns;
    size_t count;
    size_t capacity;
} Relation;

typedef struct {
    Relation *items;
    size_t count;
    size_t capacity;
} RelationList;

typedef struct {
    const char **items;
    size_t count;
    size_t capacity;
} NameLog;

typedef struct Scope Scope;

struct Scope {
    Scope *outer;
    RelationList common; /* defined by WITH */
    RelationList from;
    Relation result; /* whose aliases the later clauses may use */
};

typedef struct {
    Tokens *tokens;
    size_t at;
    Scope *scope;
    size_t column_count; /* of all relations so far */
    /* Names that meant something other than they would if all that follows had been read. */
    NameLog table_names;
    NameLog unknown_columns;
    SqlTableFinder find_table;
    void *context;
    Arena *arena;
    Error *error;
    Status status; /* the first failure */
} Translator;

static inline Token *translator_peek(const Translator *translator, size_t ahead) {
    return &translator->tokens->items[MIN_OF(translator->at + ahead, translator->tokens->count)];
}

static inline Token *translator_take(Translator *translator) {
    Token *token = translator_peek(translator, 0);
    translator->at += token->kind != TOKEN_END;
    return token;
}

static inline bool translator_sees(const Translator *translator, const char *choices) {
    return token_is(translator_peek(translator, 0), choices);
}

static inline bool translator_accept(Translator *translator, const char *choices) {
    bool seen = translator_sees(translator, choices);
    translator->at += seen;
    return seen;
}

/* Goes on after the parenthesis that `opener` opens. */
static inline void translator_leave(Translator *translator, const Token *opener) {
    translator->at = MIN_OF(opener->closer + 1, translator->tokens->count);
}

static inline bool translator_sees_subquery(const Translator *translator) {
    return translator_sees(translator, "(") &&
           token_is(translator_peek(translator, 1), "SELECT WITH VALUES");
}

/* translate_select.c */
Relation translate_subquery(Translator *translator);
/* A name that `is_qualified`, as in main.t, is no common table's. */
Relation translate_relation_named(Translator *translator, const char *name, bool is_qualified);
/* `table` may be NULL. */
SqlKind translate_column_kind(Translator *translator, const char *table, const char *name);
/* The expression that `name` is an alias of in the innermost query, or NULL. */
const Expression *translate_alias(const Translator *translator, const char *name);

/* translate_expression.c */
void expression_list_add(Translator *translator, ExpressionList *list, Expression *expression);
Expression *translate_expression(Translator *translator);
/* The expressions up to the end of the enclosing parenthesis or of the query's arm, whatever
 * commas and clause keywords lie between. */
ExpressionList translate_expressions(Translator *translator);
/* The same for the parenthesis that starts here. */
ExpressionList translate_parenthesis(Translator *translator);

/* translate_times.c */
void expression_wrap(Translator *translator, const Expression *expression, const char *before,
                     const char *after);
bool kind_holds_times(SqlKind kind);
/* The kind of a value that is now of one kind and now of the other. */
SqlKind kind_of_either(SqlKind a, SqlKind b);
/* The kind of a value that is one of `choices`. */
SqlKind kind_of_choice(ExpressionList choices);
/* For values that are compared with each other: if one is a time, makes times of them all. */
void times_unify(Translator *translator, ExpressionList compared);
/* Adds what stands for the column where it is compared. */
void times_list_operands(Translator *translator, const RelationColumn *column,
                         ExpressionList *compared);
/* The same, where there is room for only one. */
Expression *times_sole_operand(Translator *translator, const RelationColumn *column);
/* For the columns that EXCEPT or INTERSECT compares. Makes both times if one is. */
void times_unify_columns(Translator *translator, RelationColumn *left, RelationColumn *right);
/* For columns that USING or NATURAL compares, which cannot be edited. */
void times_check_joined(Translator *translator, SqlKind left, SqlKind right);
/* `comparison` is true only if `window` is at least the earliest of `lows` and at most the latest
 * of `highs`. Either list may be empty. */
void times_bound_window(Translator *translator, const Expression *comparison,
                        const Expression *window, ExpressionList lows, ExpressionList highs);
void times_refuse_arithmetic(Translator *translator, const Expression *operand);
