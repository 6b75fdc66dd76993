#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/digits.h"

static uint8_t lower(uint8_t byte) {
    return byte >= 'A' && byte <= 'Z' ? (uint8_t)(byte | 0x20) : byte;
}

int hex_digit_value(uint8_t byte) {
    if (is_digit(byte)) {
        return byte - '0';
    }
    return lower(byte) >= 'a' && lower(byte) <= 'f' ? lower(byte) - 'a' + 10 : -1;
}

size_t utf8_character_size(Slice text) {
    if (text.size == 0) {
        return 0;
    }
    uint8_t lead = text.data[0];
    if (lead < 0x80) {
        return 1;
    }
    size_t size = 2 + (size_t)(lead >= 0xe0) + (size_t)(lead >= 0xf0);
    if (lead < 0xc2 || lead > 0xf4 || text.size < size) {
        return 0;
    }
    for (size_t i = 1; i < size; i++) {
        if ((text.data[i] & 0xc0) != 0x80) {
            return 0;
        }
    }
    uint8_t second = text.data[1];
    bool is_overlong = (lead == 0xe0 && second < 0xa0) || (lead == 0xf0 && second < 0x90);
    bool is_surrogate = lead == 0xed && second > 0x9f;
    bool is_past_unicode = lead == 0xf4 && second > 0x8f;
    return is_overlong || is_surrogate || is_past_unicode ? 0 : size;
}

bool utf8_is_valid(Slice text) {
    for (size_t at = 0; at < text.size;) {
        uint64_t word = UINT64_MAX;
        if (text.size - at >= sizeof word) {
            memcpy(&word, text.data + at, sizeof word);
        }
        size_t size = (word & UINT64_C(0x8080808080808080)) == 0
                          ? sizeof word
                          : utf8_character_size(slice_of(text.data + at, text.size - at));
        if (size == 0) {
            return false;
        }
        at += size;
    }
    return true;
}

void utf8_append(Buffer *out, uint32_t code_point) {
    static const uint8_t lead_bits[] = {0x00, 0xc0, 0xe0, 0xf0};
    int tail = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    buffer_append_byte(out, (uint8_t)(lead_bits[tail] | code_point >> (6 * tail)));
    while (tail-- > 0) {
        buffer_append_byte(out, (uint8_t)(0x80 | ((code_point >> (6 * tail)) & 0x3f)));
    }
}

bool text_equal_ignoring_case(Slice a, Slice b) {
    if (a.size != b.size) {
        return false;
    }
    for (size_t i = 0; i < a.size; i++) {
        if (lower(a.data[i]) != lower(b.data[i])) {
            return false;
        }
    }
    return true;
}

static size_t edit_distance(Slice a, Slice b) {
    size_t *row = memory_resize(NULL, b.size + 1, sizeof *row);
    for (size_t j = 0; j <= b.size; j++) {
        row[j] = j;
    }
    for (size_t i = 0; i < a.size; i++) {
        size_t diagonal = row[0];
        row[0] = i + 1;
        for (size_t j = 0; j < b.size; j++) {
            size_t replaced = diagonal + (lower(a.data[i]) != lower(b.data[j]));
            diagonal = row[j + 1];
            row[j + 1] = MIN_OF(replaced, MIN_OF(row[j], diagonal) + 1);
        }
    }
    size_t distance = row[b.size];
    free(row);
    return distance;
}

size_t text_position(const char *word, const char *const *candidates, size_t count) {
    size_t position = 0;
    while (position < count && strcmp(word, candidates[position]) != 0) {
        position++;
    }
    return position;
}

const char *text_nearest(const char *word, const char *const *candidates, size_t count) {
    const char *nearest = NULL;
    size_t least = MAX_OF(strlen(word) / 2, 2) + 1;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(slice_of_string(word), slice_of_string(candidates[i]));
        if (distance < least) {
            least = distance;
            nearest = candidates[i];
        }
    }
    return nearest;
}

static void append_control(Buffer *out, uint8_t byte) {
    switch (byte) {
    case '\n':
        buffer_append_string(out, "\\n");
        break;
    case '\r':
        buffer_append_string(out, "\\r");
        break;
    case '\t':
        buffer_append_string(out, "\\t");
        break;
    default:
        buffer_append_format(out, "\\u%04x", byte);
    }
}

/* Copies as much of the start as needs no second look, which is usually all. */
static size_t append_plain_json(Buffer *out, Slice text) {
    uint8_t *into = buffer_reserve(out, text.size);
    size_t at = 0;
    for (; at < text.size; at++) {
        uint8_t byte = text.data[at];
        if (byte < ' ' || byte >= 0x80 || byte == '"' || byte == '\\') {
            break;
        }
        into[at] = byte;
    }
    out->size += at;
    return at;
}

void text_append_json(Buffer *out, Slice text) {
    buffer_append_byte(out, '"');
    for (size_t at = append_plain_json(out, text); at < text.size;) {
        uint8_t byte = text.data[at];
        size_t size =
            byte < 0x80 ? 1 : utf8_character_size(slice_of(text.data + at, text.size - at));
        if (size == 0) {
            buffer_append_string(out, "\\ufffd");
        } else if (size > 1) {
            buffer_append(out, text.data + at, size);
        } else if (byte < ' ') {
            append_control(out, byte);
        } else {
            if (byte == '"' || byte == '\\') {
                buffer_append_byte(out, '\\');
            }
            buffer_append_byte(out, byte);
        }
        at += MAX_OF(size, 1);
    }
    buffer_append_byte(out, '"');
}

/* Escapes can make text six times as long, so base64 takes over where they add this much more. */
#define ESCAPE_ALLOWANCE_BYTES MIB
enum { LONGEST_ESCAPE_BYTES = 6 };

size_t text_json_bytes_bound(size_t size_bytes) {
    return MIN_OF(size_bytes * LONGEST_ESCAPE_BYTES,
                  size_bytes + size_bytes / 3 + ESCAPE_ALLOWANCE_BYTES);
}

static bool escapes_within_bound(Slice text) {
    size_t bound = text_json_bytes_bound(text.size);
    if (bound == text.size * LONGEST_ESCAPE_BYTES) {
        return true;
    }
    size_t size_bytes = text.size;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte == '"' || byte == '\\' || byte == '\n' || byte == '\r' || byte == '\t') {
            size_bytes++;
        } else if (byte < ' ') {
            size_bytes += LONGEST_ESCAPE_BYTES - 1;
        }
    }
    return size_bytes <= bound;
}

void text_append_json_bytes(Buffer *out, const char *name, Slice bytes) {
    if (bytes.data == NULL) {
        buffer_append_format(out, "\"%s\":null", name);
    } else if (utf8_is_valid(bytes) && escapes_within_bound(bytes)) {
        buffer_append_byte(out, '"');
        buffer_append_string(out, name);
        buffer_append_string(out, "\":");
        text_append_json(out, bytes);
    } else {
        buffer_append_format(out, "\"%s_base64\":\"", name);
        text_append_base64(out, bytes);
        buffer_append_byte(out, '"');
    }
}

static const char base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

bool text_append_from_base64(Buffer *out, Slice text) {
    size_t count = text.size;
    while (count > 0 && text.size - count < 2 && text.data[count - 1] == '=') {
        count--;
    }
    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        const char *digit = memchr(base64_digits, text.data[i], sizeof base64_digits - 1);
        if (digit == NULL) {
            return false;
        }
        bits = bits << 6 | (uint32_t)(digit - base64_digits);
        if (i % 4 != 0) {
            buffer_append_byte(out, (uint8_t)(bits >> (6 - 2 * (i % 4))));
        }
    }
    return text.size % 4 == 0;
}

void text_append_base64(Buffer *out, Slice bytes) {
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t count = MIN_OF(bytes.size - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++) {
            group |= (uint32_t)bytes.data[at + i] << (16 - 8 * i);
        }
        for (size_t i = 0; i < 4; i++) {
            buffer_append_byte(
                out, (uint8_t)(i <= count ? base64_digits[(group >> (18 - 6 * i)) & 63] : '='));
        }
    }
}

/* Returns how many bytes of `text` the character took. */
static size_t append_printable_character(Buffer *out, Slice text) {
    uint8_t byte = text.data[0];
    size_t size = utf8_character_size(text);
    if (size == 0) {
        buffer_append_format(out, "\\x%02x", byte);
    } else if (byte < ' ' || byte == 0x7f) {
        append_control(out, byte);
    } else if (byte == 0xc2 && text.data[1] < 0xa0) {
        append_control(out, text.data[1]);
    } else {
        buffer_append(out, text.data, size);
    }
    return MAX_OF(size, 1);
}

void text_append_printable(Buffer *out, Slice text) {
    for (size_t at = 0; at < text.size;) {
        at += append_printable_character(out, slice_of(text.data + at, text.size - at));
    }
}

Excerpt text_excerpt(Slice text) {
    enum { SHOWN_BYTES = 80 };
    Buffer shown = {0};
    size_t at = 0;
    while (at < text.size && shown.size < SHOWN_BYTES) {
        at += append_printable_character(&shown, slice_of(text.data + at, text.size - at));
    }
    Excerpt excerpt;
    (void)snprintf(excerpt.text, sizeof excerpt.text, "%s%s", buffer_string(&shown),
                   at < text.size ? "..." : "");
    buffer_free(&shown);
    return excerpt;
}

DoubleText text_of_double(double value) {
    char digits[DIGITS_ROOM_BYTES];
    DoubleText result = {0};
    memcpy(result.text, digits, (size_t)(digits_put_double(digits, value) - digits));
    return result;
}
