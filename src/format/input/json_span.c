#include "format/input/json_span.h"

enum { MAX_DEPTH = 512, FIRST_NAME_MAX_BYTES = 64 };

typedef struct {
    Window *window;
    JsonSpanRules rules;
    JsonSpan span; /* `size` is the offset of the next byte */
    uint8_t open[MAX_DEPTH];
    size_t depth;
    int previous; /* the last byte outside strings that is not blank */
    bool follows_stop_name;
} Scan;

static int next_byte(Scan *scan) {
    Window *window = scan->window;
    if (UNLIKELY(scan->span.size > window->options->max_record_bytes)) {
        window_take(window, scan->span.size);
        scan->span.size = 0;
        scan->span.is_too_large = true;
    }
    int byte = window_peek(window, scan->span.size);
    scan->span.size += byte >= 0;
    return byte;
}

static const char *skip_string(Scan *scan) {
    size_t start = scan->span.size;
    for (int byte; (byte = next_byte(scan)) != '"';) {
        byte = byte == '\\' ? next_byte(scan) : byte;
        if (byte < 0 || byte == '\n') {
            return "a string is never closed";
        }
    }
    scan->follows_stop_name =
        scan->depth == 1 && scan->rules.stop_field != NULL && !scan->span.is_too_large &&
        slice_is(slice_of(window_view(scan->window).data + start, scan->span.size - 1 - start),
                 scan->rules.stop_field);
    return NULL;
}

static const char *open_bracket(Scan *scan, int bracket) {
    if (scan->depth == MAX_DEPTH) {
        return "the record is nested too deeply";
    }
    if (scan->depth > 0 &&
        (scan->open[scan->depth - 1] == '{' ? scan->previous != ':'
                                            : scan->previous != '[' && scan->previous != ',')) {
        scan->span.size--;
        return "the record is incomplete";
    }
    scan->span.is_at_stop_field = bracket == '[' && scan->depth == 1 && scan->follows_stop_name;
    scan->open[scan->depth++] = (uint8_t)bracket;
    return NULL;
}

JsonSpan json_span_measure(Window *window, JsonSpanRules rules) {
    Scan scan = {.window = window, .rules = rules, .open = {'{'}, .depth = rules.is_inside_object};
    do {
        int byte = next_byte(&scan);
        if (byte < 0) {
            scan.span.problem = "the input ends inside the record";
        } else if (byte == '"') {
            scan.span.problem = skip_string(&scan);
        } else if (byte == '{' || byte == '[') {
            scan.span.problem = open_bracket(&scan, byte);
        } else if ((byte == '}' || byte == ']') &&
                   scan.open[--scan.depth] != (byte == '}' ? '{' : '[')) {
            scan.span.problem = "the record's brackets do not match";
        }
        scan.previous = is_blank(byte) ? scan.previous : byte;
    } while (scan.depth > 0 && scan.span.problem == NULL && !scan.span.is_at_stop_field);
    return scan.span;
}

static bool has_text_at(Window *window, size_t offset, Slice text) {
    for (size_t i = 0; i < text.size; i++) {
        if (window_peek(window, offset + i) != text.data[i]) {
            return false;
        }
    }
    return true;
}

/* The next record starts on a line that is indented no deeper than the broken one. Where records
 * share a line, it starts with the same name. */
void json_span_recover(Window *window, size_t indent, JsonSpan *span) {
    uint8_t name_bytes[FIRST_NAME_MAX_BYTES];
    Slice view = window_view(window);
    const uint8_t *colon = memchr(view.data, ':', MIN_OF(view.size, sizeof name_bytes));
    bool shares_line =
        indent == JSON_SPAN_MID_LINE && colon != NULL && view.data[0] == '{' && !span->is_too_large;
    Slice first_name = slice_of(name_bytes, shares_line ? (size_t)(colon - view.data) : 0);
    memcpy(name_bytes, view.data, first_name.size);

    size_t blanks = JSON_SPAN_MID_LINE; /* since the line began, while it has had nothing else */
    int previous = 0;
    size_t at = 0;
    for (int byte; (byte = window_peek(window, at)) >= 0; at++) {
        if (byte == '{' && previous != 0 &&
            ((blanks != JSON_SPAN_MID_LINE && blanks <= indent) ||
             (shares_line && previous != ':' && previous != '[' &&
              has_text_at(window, at, first_name)))) {
            break;
        }
        if (byte == '\n') {
            blanks = 0;
        } else if (blanks != JSON_SPAN_MID_LINE) {
            blanks = is_blank(byte) ? blanks + 1 : JSON_SPAN_MID_LINE;
        }
        previous = is_blank(byte) ? previous : byte;
        if (at > window->options->max_record_bytes) {
            window_take(window, at);
            at = 0;
            span->is_too_large = true;
        }
    }
    span->size = at;
}
