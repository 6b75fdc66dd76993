#include "format/decode/json_scan.h"

#include "base/text.h"
#include "format/decode/json_kernels.h"

_Static_assert(JSON_MAX_DEPTH == 64, "json_enter's message has the number");

enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_MASK = 0xfc00 };

static bool refuse(JsonCursor *cursor, const char *problem) {
    if (cursor->problem == NULL) {
        cursor->problem = cursor->at < cursor->end ? problem : "the text ends too soon";
    }
    return false;
}

/* The UTF-16 unit of the \uXXXX at `at`, or -1. */
static int32_t read_unit(const uint8_t *at, const uint8_t *end) {
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u') {
        return -1;
    }
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        int digit = hex_digit_value(at[i]);
        if (digit < 0) {
            return -1;
        }
        unit = unit * 16 + digit;
    }
    return unit;
}

/* The length of the escape at `at`, or 0 if it is not valid. */
static size_t read_escape(const uint8_t *at, const uint8_t *end, uint32_t *code_point) {
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = end - at < 2 ? NULL : memchr(letters, at[1], sizeof letters - 1);
    if (letter != NULL) {
        *code_point = (uint8_t)meanings[letter - letters];
        return 2;
    }
    int32_t unit = read_unit(at, end);
    if (unit < 0 || (unit & SURROGATE_MASK) == LOW_SURROGATE) {
        return 0;
    }
    if ((unit & SURROGATE_MASK) != HIGH_SURROGATE) {
        *code_point = (uint32_t)unit;
        return 6;
    }
    int32_t low = read_unit(at + 6, end);
    if (low < 0 || (low & SURROGATE_MASK) != LOW_SURROGATE) {
        return 0;
    }
    *code_point = (uint32_t)(0x10000 + ((unit - HIGH_SURROGATE) << 10) + (low - LOW_SURROGATE));
    return 12;
}

static bool scan_string(JsonCursor *cursor, JsonValue *value) {
    const uint8_t *first = cursor->at++;
    value->kind = JSON_KIND_STRING;
    value->has_escapes = false;
    for (;;) {
        if (cursor->at == cursor->end || *cursor->at < 0x80) {
            cursor->at = find_string_stop(json_uses_avx2, cursor->at, cursor->end);
        }
        if (cursor->at == cursor->end || *cursor->at < ' ') {
            return refuse(cursor, "a control character in a string");
        }
        if (*cursor->at == '"') {
            break;
        }
        uint32_t code_point = 0;
        bool is_escape = *cursor->at == '\\';
        size_t size = is_escape ? read_escape(cursor->at, cursor->end, &code_point)
                                : utf8_character_size(slice_between(cursor->at, cursor->end));
        if (size == 0) {
            return refuse(cursor, is_escape ? "a bad escape in a string" : "a string is not UTF-8");
        }
        value->has_escapes |= is_escape;
        cursor->at += size;
    }
    value->text = slice_between(first, ++cursor->at);
    return true;
}

static bool scan_word(JsonCursor *cursor, const char *word, JsonKind kind, JsonValue *value) {
    size_t size = strlen(word);
    if (!starts_with_portable(cursor->at, cursor->end, (const uint8_t *)word, size)) {
        return refuse(cursor, "expected a value");
    }
    value->kind = kind;
    value->text = slice_of(cursor->at, size);
    cursor->at += size;
    return true;
}

static bool scan_number(JsonCursor *cursor, JsonValue *value) {
    const uint8_t *after = json_number_scan(cursor->at, cursor->end, &value->number);
    if (after == NULL) {
        return refuse(cursor, "a malformed number");
    }
    value->kind = JSON_KIND_NUMBER;
    value->text = slice_between(cursor->at, after);
    cursor->at = after;
    return true;
}

bool json_enter(JsonCursor *cursor) {
    if (cursor->depth == JSON_MAX_DEPTH) {
        return refuse(cursor, "nested deeper than the limit of 64 levels");
    }
    cursor->depth++;
    cursor->at++;
    return true;
}

static bool next_item(JsonCursor *cursor, bool is_first, uint8_t closer) {
    uint8_t byte = json_peek(cursor);
    if (byte == closer) {
        cursor->at++;
        cursor->depth--;
        return false;
    }
    if (is_first) {
        return true;
    }
    if (byte != ',') {
        return refuse(cursor, closer == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
    }
    cursor->at++;
    return true;
}

bool json_next_member(JsonCursor *cursor, bool is_first, JsonValue *name) {
    if (!next_item(cursor, is_first, '}')) {
        return false;
    }
    if (json_peek(cursor) != '"') {
        return refuse(cursor, "expected a name in double quotes");
    }
    if (!scan_string(cursor, name)) {
        return false;
    }
    if (json_peek(cursor) != ':') {
        return refuse(cursor, "expected ':'");
    }
    cursor->at++;
    return true;
}

static inline const uint8_t *skip_digits(const uint8_t *at, const uint8_t *end) {
    while (at < end && is_digit(*at)) {
        at++;
    }
    return at;
}

/* Passes a valid number that has no exponent, without working out its value. Otherwise stays. */
static bool skip_plain_number(JsonCursor *cursor) {
    const uint8_t *end = cursor->end;
    const uint8_t *first = cursor->at + (cursor->at < end && *cursor->at == '-');
    const uint8_t *at = skip_digits(first, end);
    if (at == first || (*first == '0' && at > first + 1)) {
        return false;
    }
    if (at < end && *at == '.') {
        first = at + 1;
        at = skip_digits(first, end);
    }
    if (at == first || (at < end && (*at | 0x20) == 'e')) {
        return false;
    }
    cursor->at = at;
    return true;
}

static bool scan_container(JsonCursor *cursor, JsonKind kind, JsonValue *value) {
    const uint8_t *first = cursor->at;
    if (!json_enter(cursor)) {
        return false;
    }
    JsonValue item;
    for (bool is_first = true;; is_first = false) {
        bool has_item = kind == JSON_KIND_OBJECT ? json_next_member(cursor, is_first, &item)
                                                 : next_item(cursor, is_first, ']');
        if (!has_item || !(skip_plain_number(cursor) || json_scan_value(cursor, &item))) {
            break;
        }
    }
    value->kind = kind;
    value->text = slice_between(first, cursor->at);
    return cursor->problem == NULL;
}

bool json_scan_value(JsonCursor *cursor, JsonValue *value) {
    uint8_t byte = json_peek(cursor);
    switch (byte) {
    case '"':
        return scan_string(cursor, value);
    case '{':
        return scan_container(cursor, JSON_KIND_OBJECT, value);
    case '[':
        return scan_container(cursor, JSON_KIND_ARRAY, value);
    case 't':
        return scan_word(cursor, "true", JSON_KIND_TRUE, value);
    case 'f':
        return scan_word(cursor, "false", JSON_KIND_FALSE, value);
    case 'n':
        return scan_word(cursor, "null", JSON_KIND_NULL, value);
    default:
        return byte == '-' || is_digit(byte) ? scan_number(cursor, value)
                                             : refuse(cursor, "expected a value");
    }
}

bool json_scan_end(JsonCursor *cursor) {
    json_peek(cursor);
    return cursor->at == cursor->end || refuse(cursor, "more text after the value");
}

Status json_problem_to_error(const JsonCursor *cursor, Error *error) {
    return error_set(error, STATUS_INVALID, "invalid JSON at byte %zu: %s",
                     (size_t)(cursor->at - cursor->start) + 1, cursor->problem);
}

Status json_validate(Slice text, JsonValue *value, Error *error) {
    JsonCursor cursor = json_cursor(text);
    return json_scan_value(&cursor, value) && json_scan_end(&cursor)
               ? STATUS_OK
               : json_problem_to_error(&cursor, error);
}

/* In text known to be valid, a container ends at its matching bracket. */
static void skip_valid_container(JsonCursor *cursor, JsonValue *value) {
    const uint8_t *first = cursor->at;
    size_t open = 0;
    do {
        cursor->at = find_structure(json_uses_avx2, cursor->at, cursor->end);
        ASSERT(cursor->at < cursor->end);
        if (*cursor->at == '"') {
            ASSERT(scan_string(cursor, value));
        } else {
            open = (*cursor->at++ | 0x20) == '{' ? open + 1 : open - 1;
        }
    } while (open > 0);
    value->kind = *first == '{' ? JSON_KIND_OBJECT : JSON_KIND_ARRAY;
    value->text = slice_between(first, cursor->at);
}

JsonItems json_items(const JsonValue *container) {
    JsonItems items = {.cursor = json_cursor(container->text),
                       .is_object = container->kind == JSON_KIND_OBJECT};
    json_enter(&items.cursor);
    return items;
}

bool json_items_next(JsonItems *items, JsonValue *name, JsonValue *value) {
    JsonCursor *cursor = &items->cursor;
    bool is_first = !items->has_begun;
    items->has_begun = true;
    if (!(items->is_object ? json_next_member(cursor, is_first, name)
                           : next_item(cursor, is_first, ']'))) {
        return false;
    }
    if ((json_peek(cursor) | 0x20) != '{') {
        return json_scan_value(cursor, value);
    }
    skip_valid_container(cursor, value);
    return true;
}

/* How many steps the member's name stands for, or 0. A path's names are slices of one text. */
static size_t steps_named(const JsonValue *name, const PathStep *steps, size_t step_count) {
    Buffer scratch = {0};
    Slice content = json_value_content(name, &scratch);
    size_t matched = 0;
    for (size_t i = 0; i < step_count && steps[i].name.data != NULL && matched == 0; i++) {
        if (slice_equal(content, slice_between(steps[0].name.data,
                                               steps[i].name.data + steps[i].name.size))) {
            matched = i + 1;
        }
    }
    buffer_free(&scratch);
    return matched;
}

bool json_find(const JsonValue *root, const PathStep *steps, size_t step_count, JsonValue *found) {
    if (step_count == 0) {
        *found = *root;
        return root->kind != JSON_KIND_NULL;
    }
    bool wants_member = steps[0].name.data != NULL;
    if (root->kind != (wants_member ? JSON_KIND_OBJECT : JSON_KIND_ARRAY)) {
        return false;
    }
    JsonItems items = json_items(root);
    JsonValue name;
    JsonValue value;
    for (size_t element = 0; json_items_next(&items, &name, &value); element++) {
        size_t taken =
            wants_member ? steps_named(&name, steps, step_count) : element == steps[0].element;
        if (taken > 0 && json_find(&value, steps + taken, step_count - taken, found)) {
            return true;
        }
    }
    return false;
}

Slice json_value_content(const JsonValue *value, Buffer *scratch) {
    if (value->kind != JSON_KIND_STRING) {
        return value->text;
    }
    const uint8_t *at = value->text.data + 1;
    const uint8_t *end = at + value->text.size - 2;
    if (LIKELY(!value->has_escapes)) {
        return slice_between(at, end);
    }
    scratch->size = 0;
    for (const uint8_t *escape; (escape = memchr(at, '\\', (size_t)(end - at))) != NULL;) {
        buffer_append_slice(scratch, slice_between(at, escape));
        uint32_t code_point = 0;
        at = escape + read_escape(escape, end, &code_point);
        utf8_append(scratch, code_point);
    }
    buffer_append_slice(scratch, slice_between(at, end));
    return buffer_slice(scratch);
}

bool json_value_number(const JsonValue *value, Buffer *scratch, JsonNumber *number, Slice *text) {
    if (value->kind == JSON_KIND_NUMBER) {
        *number = value->number;
        *text = value->text;
        return true;
    }
    *text = json_value_content(value, scratch);
    return value->kind == JSON_KIND_STRING && json_number_parse(*text, number);
}

static bool has_space(Slice text) {
    for (const char *space = " \n\t\r"; *space != '\0'; space++) {
        if (memchr(text.data, *space, text.size) != NULL) {
            return true;
        }
    }
    return false;
}

void json_append_compact(Buffer *out, Slice text) {
    if (text.size == 0 || !has_space(text)) {
        buffer_append_slice(out, text);
        return;
    }
    uint8_t *kept = buffer_reserve(out, text.size);
    JsonCursor cursor = json_cursor(text);
    while (json_peek(&cursor) != 0) {
        if (*cursor.at != '"') {
            *kept++ = *cursor.at++;
            continue;
        }
        JsonValue string;
        ASSERT(scan_string(&cursor, &string));
        kept = mempcpy(kept, string.text.data, string.text.size);
    }
    out->size = (size_t)(kept - out->data);
}
