/* The edits that make times compare as instants. */
#include "base/text.h"
#include "jobs/sql/translator.h"
#include "jobs/sql/values.h"

void expression_wrap(Translator *translator, const Expression *expression, const char *before,
                     const char *after) {
    Token *first = &translator->tokens->items[expression->first];
    Token *last = &translator->tokens->items[expression->last];
    first->before =
        arena_format(translator->arena, "%s%s", before, first->before == NULL ? "" : first->before);
    last->after =
        arena_format(translator->arena, "%s%s", last->after == NULL ? "" : last->after, after);
}

bool kind_holds_times(SqlKind kind) {
    return kind == SQL_KIND_TIME || kind == SQL_KIND_MIXED_TIME;
}

SqlKind kind_of_either(SqlKind a, SqlKind b) {
    if (a == b || b == SQL_KIND_NULL) {
        return a;
    }
    if (a == SQL_KIND_NULL) {
        return b;
    }
    if (a == SQL_KIND_TIME_OR_WORD || b == SQL_KIND_TIME_OR_WORD) {
        return SQL_KIND_TIME_OR_WORD;
    }
    return kind_holds_times(a) || kind_holds_times(b) ? SQL_KIND_MIXED_TIME : SQL_KIND_PLAIN;
}

static bool spells_time(const char *text, int64_t *instant_us) {
    return instant_is_valid(instant_parse(NULL, slice_of_string(text), instant_us));
}

SqlKind kind_of_choice(ExpressionList choices) {
    SqlKind kind = SQL_KIND_NULL;
    bool has_word = false;
    for (size_t i = 0; i < choices.count; i++) {
        const Expression *choice = choices.items[i];
        /* coalesce(t, 'never') is text. */
        if (choice->constant != NULL && !spells_time(choice->constant, &(int64_t){0})) {
            has_word = true;
        } else {
            kind = kind_of_either(kind, choice->kind);
        }
    }
    if (!has_word) {
        return kind;
    }
    return kind == SQL_KIND_TIME || kind == SQL_KIND_TIME_OR_WORD ? SQL_KIND_TIME_OR_WORD
                                                                  : SQL_KIND_PLAIN;
}

static Slice text_of(const Translator *translator, const Expression *expression) {
    Slice last = translator->tokens->items[expression->last].text;
    return slice_between(translator->tokens->items[expression->first].text.data,
                         last.data + last.size);
}

/* '2025', or 2025-01-15 without its quotes, would pass for a few seconds after 1970. */
static bool looks_like_year(Translator *translator, const Expression *expression) {
    const Token *first = &translator->tokens->items[expression->first];
    const char *text = token_value(first, translator->arena);
    bool is_year =
        first->kind != TOKEN_QUOTED && strlen(text) == 4 && strspn(text, "0123456789") == 4;
    return is_year && (expression->first == expression->last || token_is(first + 1, "- /"));
}

/* As would 15/01/2025, or (2025-01-15). */
static bool is_sum_of_date_parts(const Translator *translator, const Expression *expression) {
    size_t numbers = 0;
    for (size_t i = expression->first; i <= expression->last; i++) {
        const Token *token = &translator->tokens->items[i];
        bool is_part = token->kind == TOKEN_NUMBER && token->text.size <= strlen("2025");
        if (!is_part && !token_is(token, "- / ( )")) {
            return false;
        }
        numbers += is_part;
    }
    return numbers > 1;
}

static void respell_constant(Translator *translator, Expression *expression, int64_t instant_us) {
    expression->constant = arena_string(translator->arena, instant_text(instant_us).text);
    translator->tokens->items[expression->first].replacement =
        arena_format(translator->arena, "'%s'", expression->constant);
}

static void make_time(Translator *translator, Expression *expression) {
    if (expression->kind == SQL_KIND_TIME || expression->kind == SQL_KIND_NULL ||
        translator->status != STATUS_OK) {
        return;
    }
    Error *error = translator->error;
    int64_t instant_us = 0;
    if (expression->is_beyond_edit) {
        error_set(
            error, STATUS_USAGE,
            "a time would be compared as text, since the query does not name the other column");
        translator->status =
            error_hint(error, "name the columns rather than use *, USING or NATURAL, or put "
                              "instant(...) around them where they are selected");
    } else if (expression->kind == SQL_KIND_JULIAN_DAY) {
        error_set(error, STATUS_USAGE, "%s is a number of days, not a time",
                  text_excerpt(text_of(translator, expression)).text);
        translator->status =
            error_hint(error, "use datetime(...), or put julianday(...) around the time too");
    } else if (looks_like_year(translator, expression) ||
               is_sum_of_date_parts(translator, expression)) {
        error_set(error, STATUS_USAGE, "%s is not a time",
                  text_excerpt(text_of(translator, expression)).text);
        translator->status =
            error_hint(error, "write a whole date in single quotes, like '2025-01-15'");
    } else if (expression->constant == NULL) {
        expression_wrap(translator, expression, "instant(", ")");
    } else if (sql_parse_time(slice_of_string(expression->constant), &instant_us, error) ==
               STATUS_OK) {
        respell_constant(translator, expression, instant_us);
    } else {
        translator->status = error->status = STATUS_USAGE;
    }
    expression->kind = SQL_KIND_TIME;
}

/* Beside a value that may be a word, only what spells a time is made one. */
static void respell_if_time(Translator *translator, Expression *expression) {
    int64_t instant_us = 0;
    if (expression->kind == SQL_KIND_DATE_TEXT && !expression->is_beyond_edit) {
        expression_wrap(translator, expression, "instant(", ")");
    } else if (expression->constant != NULL &&
               translator->tokens->items[expression->first].kind == TOKEN_STRING &&
               !looks_like_year(translator, expression) &&
               spells_time(expression->constant, &instant_us)) {
        respell_constant(translator, expression, instant_us);
    }
}

void times_unify(Translator *translator, ExpressionList compared) {
    bool has_time = false;
    bool has_time_or_word = false;
    for (size_t i = 0; i < compared.count; i++) {
        has_time |= kind_holds_times(compared.items[i]->kind);
        has_time_or_word |= compared.items[i]->kind == SQL_KIND_TIME_OR_WORD;
    }
    for (size_t i = 0; i < compared.count && (has_time || has_time_or_word); i++) {
        (has_time ? make_time : respell_if_time)(translator, compared.items[i]);
    }

    for (size_t member = 0; compared.count > 0 && member < compared.items[0]->row.count; member++) {
        ExpressionList members = {0};
        for (size_t i = 0; i < compared.count; i++) {
            ExpressionList row = compared.items[i]->row;
            if (member < row.count) {
                expression_list_add(translator, &members, row.items[member]);
            }
        }
        times_unify(translator, members);
    }
}

static void add_stand_in(Translator *translator, SqlKind kind, ExpressionList *compared) {
    Expression *stand_in = arena_zeroed(translator->arena, 1, sizeof *stand_in);
    *stand_in = (Expression){.kind = kind, .is_beyond_edit = true};
    expression_list_add(translator, compared, stand_in);
}

void times_list_operands(Translator *translator, const RelationColumn *column,
                         ExpressionList *compared) {
    for (size_t i = 0; i < column->sources.count; i++) {
        expression_list_add(translator, compared, column->sources.items[i]);
    }
    if (column->copies_no_time) {
        add_stand_in(translator, column->kind, compared);
    } else if (kind_holds_times(column->kind)) {
        add_stand_in(translator, SQL_KIND_TIME, compared);
    }
}

Expression *times_sole_operand(Translator *translator, const RelationColumn *column) {
    ExpressionList operands = {0};
    times_list_operands(translator, column, &operands);
    if (operands.count != 1) {
        add_stand_in(translator, column->kind, &operands);
    }
    return operands.items[operands.count - 1];
}

void times_unify_columns(Translator *translator, RelationColumn *left, RelationColumn *right) {
    if (left->kind == right->kind ||
        !(kind_holds_times(left->kind) || kind_holds_times(right->kind))) {
        return;
    }
    ExpressionList compared = {0};
    times_list_operands(translator, left, &compared);
    times_list_operands(translator, right, &compared);
    const Expression *first = compared.items[0];
    const Token *after = &translator->tokens->items[first->last + 1];
    bool loses_name = first->column != NULL && first->kind != SQL_KIND_TIME &&
                      token_is(after, ", FROM UNION INTERSECT EXCEPT");
    times_unify(translator, compared);
    if (loses_name) {
        expression_wrap(translator, first, "",
                        arena_format(translator->arena, " AS %s",
                                     sql_quote_name(first->column, translator->arena)));
    }
    left->kind = right->kind = SQL_KIND_TIME;
}

void times_check_joined(Translator *translator, SqlKind left, SqlKind right) {
    if (left == right) {
        return;
    }
    ExpressionList compared = {0};
    add_stand_in(translator, left, &compared);
    add_stand_in(translator, right, &compared);
    times_unify(translator, compared);
}

/* False unless there are some and all are constants. */
static bool span_of(ExpressionList times, int64_t *earliest_us, int64_t *latest_us) {
    *earliest_us = INT64_MAX;
    *latest_us = INT64_MIN;
    for (size_t i = 0; i < times.count; i++) {
        int64_t instant_us = 0;
        if (times.items[i]->constant == NULL ||
            !sql_is_exact_time(slice_of_string(times.items[i]->constant), &instant_us)) {
            return false;
        }
        *earliest_us = MIN_OF(*earliest_us, instant_us);
        *latest_us = MAX_OF(*latest_us, instant_us);
    }
    return times.count > 0;
}

void times_bound_window(Translator *translator, const Expression *comparison,
                        const Expression *window, ExpressionList lows, ExpressionList highs) {
    int64_t low_us = INSTANT_MIN_US;
    int64_t high_us = INSTANT_MAX_US;
    int64_t unused_us = 0;
    if (window->windowed == NULL || lows.count + highs.count == 0 ||
        (lows.count > 0 && !span_of(lows, &low_us, &unused_us)) ||
        (highs.count > 0 && !span_of(highs, &unused_us, &high_us))) {
        return;
    }
    high_us = MIN_OF((floor_divide(high_us, window->window_us) + 1) * window->window_us - 1,
                     INSTANT_MAX_US);
    Slice column = text_of(translator, window->windowed);
    expression_wrap(translator, comparison, "(",
                    arena_format(translator->arena, " AND %.*s BETWEEN '%s' AND '%s')",
                                 SLICE_PRINTF(column), instant_text(low_us).text,
                                 instant_text(high_us).text));
}

/* SQLite would quietly take the year for the number. */
void times_refuse_arithmetic(Translator *translator, const Expression *operand) {
    if ((kind_holds_times(operand->kind) || operand->kind == SQL_KIND_DATE_TEXT) &&
        translator->status == STATUS_OK) {
        error_set(translator->error, STATUS_USAGE, "%s is a time, not a number",
                  text_excerpt(text_of(translator, operand)).text);
        translator->status = error_hint(
            translator->error,
            "unixepoch(t) is its seconds since 1970, and datetime(t, '+1 hour') moves it");
    }
}
