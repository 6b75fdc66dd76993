#include "jobs/sql/rule_field.h"

#include <strings.h>

#include "base/text.h"
#include "format/decode/json_scan.h"
#include "jobs/sql/tokens.h"

#define OPERATORS "= == != <> < <= > >= + - * / % || ( IS NOT IN BETWEEN LIKE GLOB"

static void note_operand(const Token *token, RuleFieldUse *use) {
    use->meets_number |= token->kind == TOKEN_NUMBER;
    use->meets_text |= token->kind == TOKEN_STRING;
}

/* Leaves out what is in further parentheses, such as a function's arguments. */
static void note_list(const Tokens *tokens, const Token *opener, RuleFieldUse *use) {
    if (token_is(opener + 1, "SELECT WITH")) {
        return;
    }
    for (size_t i = (size_t)(opener - tokens->items) + 1; i < opener->closer; i++) {
        note_operand(&tokens->items[i], use);
        i = token_is(&tokens->items[i], "(") ? tokens->items[i].closer : i;
    }
}

RuleFieldUse rule_field_use(const char *condition, const char *path) {
    Arena arena = {0};
    Tokens tokens = tokens_of(condition, &arena);
    RuleFieldUse use = {0};
    for (const Token *name = tokens.items; name->kind != TOKEN_END; name++) {
        if ((name->kind != TOKEN_WORD && name->kind != TOKEN_QUOTED) ||
            strcasecmp(token_value(name, &arena), path) != 0) {
            continue;
        }
        /* What it is set against then says nothing of the field itself. */
        if (token_is(name + 1, "-> ->>")) {
            continue;
        }
        const Token *after = name + 1;
        while (token_is(after, OPERATORS) && !token_is(after, "IN")) {
            after++;
        }
        if (token_is(after, "IN") && token_is(after + 1, "(")) {
            note_list(&tokens, after + 1, &use);
        }
        note_operand(after, &use);
        const Token *before = name;
        while (before > tokens.items && token_is(before - 1, OPERATORS)) {
            before--;
        }
        if (before > tokens.items) {
            note_operand(before - 1, &use);
        }
    }
    arena_free(&arena);
    return use;
}

static bool find(const JsonValue *object, Slice path, Buffer *scratch, JsonValue *found) {
    JsonItems items = json_items(object);
    JsonValue key;
    JsonValue value;
    while (json_items_next(&items, &key, &value)) {
        Slice name = json_value_content(&key, scratch);
        if (value.kind == JSON_KIND_NULL || name.size > path.size ||
            !text_equal_ignoring_case(name, slice_of(path.data, name.size))) {
            continue;
        }
        if (name.size == path.size) {
            *found = value;
            return true;
        }
        if (value.kind == JSON_KIND_OBJECT && path.data[name.size] == '.' &&
            find(&value, slice_of(path.data + name.size + 1, path.size - name.size - 1), scratch,
                 found)) {
            return true;
        }
    }
    return false;
}

static void bind_number(sqlite3_stmt *statement, int slot, const JsonNumber *number, Slice text) {
    int64_t integer = 0;
    double real = 0;
    if (number->is_integer && json_number_to_long(number, &integer)) {
        sqlite3_bind_int64(statement, slot, integer);
    } else {
        (void)json_number_to_double(number, text, &real);
        sqlite3_bind_double(statement, slot, real);
    }
}

static void bind_text(sqlite3_stmt *statement, int slot, const JsonValue *value, Buffer *scratch) {
    Slice text = json_value_content(value, scratch);
    if (value->kind == JSON_KIND_ARRAY || value->kind == JSON_KIND_OBJECT) {
        scratch->size = 0;
        json_append_compact(scratch, value->text);
        text = buffer_slice(scratch);
    }
    sqlite3_bind_text64(statement, slot, (const char *)text.data, text.size, SQLITE_STATIC,
                        SQLITE_UTF8);
}

bool rule_field_bind(sqlite3_stmt *statement, int slot, Slice record, const char *path,
                     RuleFieldUse use, Buffer *scratch) {
    /* A byte-order mark or white space may come first. */
    const uint8_t *brace = memchr(record.data, '{', record.size);
    JsonValue object = {.kind = JSON_KIND_OBJECT,
                        .text = slice_between(brace, record.data + record.size)};
    JsonValue value;
    sqlite3_bind_null(statement, slot);
    if (!find(&object, slice_of_string(path), scratch, &value)) {
        return false;
    }
    bool wants_text = use.meets_text && !use.meets_number;
    bool wants_number = use.meets_number && !use.meets_text;
    JsonNumber number;
    Slice text;
    if (!wants_text && (use.meets_number || value.kind == JSON_KIND_NUMBER) &&
        json_value_number(&value, scratch, &number, &text)) {
        bind_number(statement, slot, &number, text);
    } else if (!wants_text && (value.kind == JSON_KIND_TRUE || value.kind == JSON_KIND_FALSE)) {
        sqlite3_bind_int(statement, slot, value.kind == JSON_KIND_TRUE);
    } else if (!wants_number) {
        bind_text(statement, slot, &value, scratch);
    }
    return true;
}
