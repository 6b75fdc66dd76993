#include "format/input/csv_value.h"

#include "base/text.h"

enum { PHONE_MIN_DIGITS = 7, INT64_DIGITS = 19, EXPONENT_MAX = 290 };

static bool take(Slice *text, const char *prefix) {
    size_t size = strlen(prefix);
    if (text->size < size || memcmp(text->data, prefix, size) != 0) {
        return false;
    }
    *text = slice_of(text->data + size, text->size - size);
    return true;
}

static size_t copy_digits(Buffer *out, Slice *text) {
    size_t count = 0;
    while (count < text->size && is_digit(text->data[count])) {
        count++;
    }
    buffer_append(out, text->data, count);
    *text = slice_of(text->data + count, text->size - count);
    return count;
}

static bool take_group_mark(Slice *text, NumberStyle style) {
    return text->size > 0 && ((style.groups && take(text, style.decimal_mark == '.' ? "," : ".")) ||
                              take(text, "'") || take(text, "\u2019") || take(text, "\u00a0") ||
                              take(text, "\u202f"));
}

static bool copy_whole_part(Buffer *out, Slice *text, NumberStyle style) {
    size_t start = out->size;
    size_t first_group = copy_digits(out, text);
    while (take_group_mark(text, style)) {
        if (first_group == 0 || first_group > 3 || copy_digits(out, text) != 3) {
            return false;
        }
    }
    return out->size - start < 2 || out->data[start] != '0';
}

static bool copy_exponent(Buffer *out, Slice *text) {
    buffer_append_byte(out, 'e');
    if (take(text, "-")) {
        buffer_append_byte(out, '-');
    } else {
        take(text, "+");
    }
    size_t digits = copy_digits(out, text);
    int exponent = 0;
    for (size_t i = out->size - digits; i < out->size && exponent <= EXPONENT_MAX; i++) {
        exponent = exponent * 10 + (out->data[i] - '0');
    }
    return digits > 0 && exponent <= EXPONENT_MAX;
}

/* Accountants write (1.50) and 1.50-. Without a fraction, those are more likely codes. */
static bool take_minus(Slice *text, NumberStyle style) {
    if (take(text, "-") || take(text, "\u2212")) {
        return true;
    }
    uint8_t last = text->size > 2 ? text->data[text->size - 1] : 0;
    if ((last != ')' && last != '-') ||
        memchr(text->data, style.decimal_mark, text->size) == NULL ||
        (last == ')' && !take(text, "("))) {
        return false;
    }
    text->size--;
    return true;
}

static bool copy_number(Buffer *out, Slice text, NumberStyle style) {
    bool is_negative = take_minus(&text, style);
    bool has_plus = !is_negative && take(&text, "+");
    if (is_negative) {
        buffer_append_byte(out, '-');
    }
    size_t start = out->size;
    if (!copy_whole_part(out, &text, style)) {
        return false;
    }
    size_t digits = out->size - start;
    if (text.size == 0) {
        if (digits == INT64_DIGITS && !has_plus) {
            return memcmp(out->data + start,
                          is_negative ? "9223372036854775808" : "9223372036854775807", digits) <= 0;
        }
        return digits > 0 && digits < (has_plus ? PHONE_MIN_DIGITS : INT64_DIGITS);
    }
    if (take(&text, style.decimal_mark == '.' ? "." : ",")) {
        buffer_append_string(out, digits == 0 ? "0." : ".");
        if (copy_digits(out, &text) == 0) {
            return false;
        }
    } else if (digits == 0) {
        return false;
    }
    if (text.size > 0 && (take(&text, "e") || take(&text, "E")) && !copy_exponent(out, &text)) {
        return false;
    }
    return text.size == 0;
}

bool csv_append_number(Buffer *out, Slice text, NumberStyle style) {
    size_t size_before = out->size;
    bool is_number = copy_number(out, text, style);
    out->size = is_number ? out->size : size_before;
    return is_number;
}

const char *csv_boolean(Slice text) {
    if (text_equal_ignoring_case(text, slice_of_string("true"))) {
        return "true";
    }
    return text_equal_ignoring_case(text, slice_of_string("false")) ? "false" : NULL;
}

bool csv_is_missing_marker(Slice text) {
    static const char *const MARKERS[] = {"na",    "n/a",   "#n/a",  "nan",     "null",
                                          "none",  "\\n",   "-",     "#div/0!", "#value!",
                                          "#ref!", "#num!", "#name?"};
    for (size_t i = 0; i < COUNT_OF(MARKERS); i++) {
        if (text_equal_ignoring_case(text, slice_of_string(MARKERS[i]))) {
            return true;
        }
    }
    return false;
}
