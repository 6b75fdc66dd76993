/* Strict RFC 8259 scanning in place: no tree and no allocation. Strings must be UTF-8, and
 * escaped surrogates must come in pairs. */
#pragma once

#include "base/buffer.h"
#include "config/field_path.h"
#include "format/decode/json_number.h"

enum { JSON_MAX_DEPTH = 64 };

typedef enum {
    JSON_KIND_NULL,
    JSON_KIND_FALSE,
    JSON_KIND_TRUE,
    JSON_KIND_NUMBER,
    JSON_KIND_STRING,
    JSON_KIND_ARRAY,
    JSON_KIND_OBJECT
} JsonKind;

/* A view of one valid value. Zeroed, it is a null. */
typedef struct {
    JsonKind kind;
    bool has_escapes; /* a string */
    Slice text;       /* as written, with its quotes or brackets */
    JsonNumber number;
} JsonValue;

/* A place in a text, which remembers its first problem. */
typedef struct {
    const uint8_t *start;
    const uint8_t *at;
    const uint8_t *end;
    const char *problem; /* about the byte `at`; or NULL */
    uint32_t depth;
} JsonCursor;

static inline JsonCursor json_cursor(Slice text) {
    return (JsonCursor){.start = text.data,
                        .at = text.data,
                        .end = text.size == 0 ? text.data : text.data + text.size};
}

/* Skips white space, and returns the byte there, or 0 at the end. */
static inline uint8_t json_peek(JsonCursor *cursor) {
    for (; cursor->at < cursor->end; cursor->at++) {
        uint8_t byte = *cursor->at;
        if (LIKELY(byte > ' ') || (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t')) {
            return byte;
        }
    }
    return 0;
}

/* Each of these returns false on a problem. */
bool json_scan_value(JsonCursor *cursor, JsonValue *value);
/* Only white space may be left. */
bool json_scan_end(JsonCursor *cursor);
/* Steps over the opening bracket that the cursor is at. */
bool json_enter(JsonCursor *cursor);
/* Moves to the next member's value, or past the closing bracket, where it returns false without a
 * problem. */
bool json_next_member(JsonCursor *cursor, bool is_first, JsonValue *name);

/* STATUS_INVALID: "invalid JSON at byte 17: expected a value". */
Status json_problem_to_error(const JsonCursor *cursor, Error *error);
/* Checks that `text` is one value. */
MUST_CHECK Status json_validate(Slice text, JsonValue *value, Error *error);

/* The members of a valid object, or the elements of a valid array. */
typedef struct {
    JsonCursor cursor;
    bool is_object;
    bool has_begun;
} JsonItems;

JsonItems json_items(const JsonValue *container);
/* `name` is set for an object, and may be NULL for an array. */
bool json_items_next(JsonItems *items, JsonValue *name, JsonValue *value);

/* The first value that is not null at `steps` below a valid value. A member with dots in its
 * name stands for as many steps. */
bool json_find(const JsonValue *root, const PathStep *steps, size_t step_count, JsonValue *found);

/* A string's characters, in `scratch` (which it replaces) if it has escapes. For any other value
 * its text. */
Slice json_value_content(const JsonValue *value, Buffer *scratch);
/* The number that a value is, or that a string is exactly; false if there is none. `*text` may
 * be in `scratch`. */
bool json_value_number(const JsonValue *value, Buffer *scratch, JsonNumber *number, Slice *text);
/* Appends valid JSON without the white space between its tokens. */
void json_append_compact(Buffer *out, Slice text);
