#include "format/decode/json_samples.h"

#include <inttypes.h>

#include "format/decode/json_kernels.h"

#define PICK(random, choices) ((choices)[random_below((random), COUNT_OF(choices))])

static void append_space(Buffer *out, Random *random) {
    static const char *const spaces[] = {" ", "\n  ", "\t", "\r\n"};
    if (random_below(random, 12) == 0) {
        buffer_append_string(out, PICK(random, spaces));
    }
}

static void append_string(Buffer *out, Random *random) {
    static const char *const pieces[] = {"a",
                                         "word ",
                                         "7",
                                         "{",
                                         "]",
                                         ",:",
                                         "0123456789abcdefghijklmnopqrstu",
                                         "\\\"",
                                         "\\\\",
                                         "\\n",
                                         "\\/",
                                         "\\u00e9",
                                         "\\ud83d\\ude00",
                                         "é",
                                         "日本",
                                         "😀",
                                         "\x7f"};
    buffer_append_byte(out, '"');
    size_t choices = random_below(random, 3) == 0 ? COUNT_OF(pieces) : 7;
    for (size_t count = random_below(random, 5); count > 0; count--) {
        buffer_append_string(out, pieces[random_below(random, choices)]);
    }
    buffer_append_byte(out, '"');
}

static void append_number(Buffer *out, Random *random, bool is_integer) {
    uint64_t digits = random_next(random) >> (12 + random_below(random, 52));
    buffer_append_format(out, "%s%" PRIu64, random_below(random, 4) == 0 ? "-" : "", digits);
    if (is_integer) {
        return;
    }
    buffer_append_format(out, ".%0*zu", 1 + (int)random_below(random, 6),
                         random_below(random, 10000));
    if (random_below(random, 8) == 0) {
        buffer_append_format(out, "e%d", (int)random_below(random, 80) - 40);
    }
}

static void append_object(Buffer *out, Random *random, int depth);

static void append_value(Buffer *out, Random *random, size_t usual_kind, int depth) {
    static const char *const words[] = {"true", "false", "null"};
    append_space(out, random);
    size_t kind = random_below(random, 10) == 0 ? random_below(random, 6) : usual_kind % 6;
    if (kind < 2) {
        append_number(out, random, kind == 0);
    } else if (kind == 2) {
        append_string(out, random);
    } else if (kind == 3 || depth > 3) {
        buffer_append_string(out, PICK(random, words));
    } else if (kind == 4) {
        append_object(out, random, depth + 1);
    } else {
        buffer_append_byte(out, '[');
        for (size_t count = random_below(random, 4); count > 0; count--) {
            append_value(out, random, random_below(random, 6), depth + 1);
            buffer_append_string(out, count > 1 ? "," : "");
        }
        buffer_append_byte(out, ']');
    }
    append_space(out, random);
}

static void append_object(Buffer *out, Random *random, int depth) {
    static const char *const names[] = {
        "n",
        "speed",
        "text",
        "flag",
        "inner",
        "list",
        "N",
        "_key",
        "",
        "inner.n",
        "caf\\u00e9",
        "a_name_that_is_longer_than_one_vector_of_bytes",
        "a_name_that_is_too_long_to_be_predicted_at_all_however_often_it_comes"};
    buffer_append_byte(out, '{');
    size_t first = random_below(random, 8) == 0 ? random_below(random, COUNT_OF(names)) : 0;
    bool is_empty = true;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t name = (first + i) % COUNT_OF(names);
        if (random_below(random, 10) < (depth == 0 ? 2 : 7)) {
            continue;
        }
        buffer_append_string(out, is_empty ? "" : ",");
        append_space(out, random);
        buffer_append_format(out, "\"%s\":", names[name]);
        append_value(out, random, name, depth);
        is_empty = false;
    }
    buffer_append_byte(out, '}');
}

void sample_append_record(Buffer *out, Random *random) {
    append_object(out, random, 0);
}

void sample_damage(Buffer *text, Random *random) {
    static const char bytes[] = "\"\\{}[],:.-+e0 1tfnu\n\x01\x80\xc3\xed\xff";
    size_t at = random_below(random, text->size);
    uint8_t byte = (uint8_t)bytes[random_below(random, sizeof bytes - 1)];
    switch (random_below(random, 4)) {
    case 0:
        text->data[at] = byte;
        break;
    case 1:
        text->size = at;
        break;
    case 2:
        memmove(text->data + at, text->data + at + 1, --text->size - at);
        break;
    default:
        buffer_append_byte(text, 0);
        memmove(text->data + at + 1, text->data + at, text->size - at - 1);
        text->data[at] = byte;
    }
}

Slice sample_exact_copy(Slice text) {
    uint8_t *copy = memory_resize(NULL, text.size, 1);
    if (text.size > 0) {
        memcpy(copy, text.data, text.size);
    }
    return slice_of(copy, text.size);
}

void with_each_kernel_set(void (*check)(void)) {
    bool has_avx2 = json_uses_avx2;
    if (has_avx2) {
        check();
    }
    json_uses_avx2 = false;
    check();
    json_uses_avx2 = has_avx2;
}
