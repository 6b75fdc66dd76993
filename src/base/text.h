/* Checking, comparing and quoting text. */
#pragma once

#include "base/buffer.h"

static inline bool is_digit(uint8_t byte) {
    return (uint8_t)(byte - '0') < 10;
}
/* 0 to 15, or -1. */
int hex_digit_value(uint8_t byte);

/* The length of the well-formed UTF-8 character at the start of `text`, or 0. */
size_t utf8_character_size(Slice text);
bool utf8_is_valid(Slice text);
void utf8_append(Buffer *out, uint32_t code_point);

/* Ignores the case of ASCII letters, as SQLite does for names. */
bool text_equal_ignoring_case(Slice a, Slice b);
/* Where `word` is among the candidates, or `count`. */
size_t text_position(const char *word, const char *const *candidates, size_t count);
/* The candidate that `word` is most likely a misspelling of, or NULL if none is close. */
const char *text_nearest(const char *word, const char *const *candidates, size_t count);

/* Appends a JSON string, quotes included. Bytes that are not UTF-8 become U+FFFD. */
void text_append_json(Buffer *out, Slice text);
/* Appends `"name":"text"`, or `"name":null`, or `"name_base64":"..."` if the bytes are not UTF-8
 * or their escapes would pass the bound. */
void text_append_json_bytes(Buffer *out, const char *name, Slice bytes);
/* The most that it puts between the value's quotes. */
size_t text_json_bytes_bound(size_t size_bytes);
void text_append_base64(Buffer *out, Slice bytes);
/* Undoes it. False for what is not padded base64. */
bool text_append_from_base64(Buffer *out, Slice text);
/* Appends text that is safe on a terminal: controls and stray bytes are shown as escapes. */
void text_append_printable(Buffer *out, Slice text);

typedef struct {
    char text[96];
} Excerpt;

/* The printable start of a user's value, for a message. */
Excerpt text_excerpt(Slice text);

typedef struct {
    char text[32];
} DoubleText;

/* Digits that read back as exactly `value`, as few as possible, and always as a fraction
 * or with an exponent. */
DoubleText text_of_double(double value);
