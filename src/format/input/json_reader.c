#include "format/input/json_reader.h"

#include "format/decode/json_scan.h"
#include "format/input/byte_vector.h"
#include "format/input/json_span.h"

enum { RECORD_SEPARATOR = 0x1e, DOS_END_OF_FILE = 0x1a };

void json_reader_close(JsonReader *reader) {
    buffer_free(&reader->compact);
}

/* Whether an object is followed by another, as where files without a last newline were joined. */
static bool is_crowded(Slice line) {
    const uint8_t *end = line.data + line.size;
    for (const uint8_t *at = line.data + 1; (at = memchr(at, '{', (size_t)(end - at))) != NULL;
         at++) {
        Slice before = trim_blanks(slice_between(line.data, at));
        if (before.data[before.size - 1] == '}') {
            JsonCursor cursor = json_cursor(line);
            JsonValue first;
            return json_scan_value(&cursor, &first) && json_peek(&cursor) == '{';
        }
    }
    return false;
}

/* Flags what is not ASCII, and each "}" that another object might follow. */
static ByteVector flag_unusual(const uint8_t *at) {
    ByteVector bytes = vector_load(at);
    ByteVector next = vector_load(at + 1);
    return bytes | ((bytes == '}') & ((next == '{') | (next <= ' ')));
}

/* The usual line, for which next_line would have nothing to mend. */
static bool take_plain_line(Window *window, InputRecord *record) {
    Slice view = window_view(window);
    const uint8_t *newline = memchr(view.data, '\n', view.size);
    if (newline == NULL || newline - view.data <= VECTOR_BYTES + 1) {
        return false;
    }
    const uint8_t *last = newline - 1 - (newline[-1] == '\r');
    Slice line = slice_between(view.data, last + 1);
    ByteVector flags = flag_unusual(last - VECTOR_BYTES);
    for (const uint8_t *at = line.data; at < last - VECTOR_BYTES; at += VECTOR_BYTES) {
        flags |= flag_unusual(at);
    }
    if (line.data[0] != '{' || *last != '}' || vector_mask(flags) != 0 ||
        line.size > window->options->max_record_bytes) {
        return false;
    }
    *record = (InputRecord){.value = line, .line = window->line++};
    window->at += (size_t)(newline + 1 - view.data);
    return true;
}

typedef enum { STEP_RECORD, STEP_NOTHING, STEP_END } Step;

static Step next_line(JsonReader *reader, InputRecord *record) {
    Window *window = reader->window;
    if (take_plain_line(window, record)) {
        return STEP_RECORD;
    }
    size_t size = window_line_size(window);
    Slice line = slice_of(window_view(window).data, size);
    size_t skipped = byte_order_mark_size(line) + (size > 0 && line.data[0] == RECORD_SEPARATOR);
    line = trim_blanks(slice_of(line.data + skipped, size - skipped));
    if (line.size > 0 && line.data[0] == '{' && (line.size == 1 || is_crowded(line))) {
        reader->crowded_line = window->line;
        reader->indent = 0;
        return STEP_NOTHING;
    }
    bool is_empty = line.size == 0 || (line.size == 1 && line.data[0] == DOS_END_OF_FILE);
    if (!window_take_line(window, record)) {
        return STEP_END;
    }
    if (record->problem != NULL) {
        return STEP_RECORD;
    }
    if (is_empty) {
        return STEP_NOTHING;
    }
    record->value = slice_of(record->value.data + skipped, record->value.size - skipped);
    if (line.size > 2 && memcmp(line.data + line.size - 2, "},", 2) == 0) {
        /* Lines cut from an array, unless the comma belongs to a record that breaks off there. */
        JsonValue value;
        Error ignored;
        line.size--;
        record->value = json_validate(line, &value, &ignored) == STATUS_OK ? line : record->value;
    }
    record->value = window_recode(window, record->value);
    return STEP_RECORD;
}

/* Skips what stands between records. Returns the next byte or -1, with its indentation. */
static int skip_separators(JsonReader *reader, size_t *indent) {
    Window *window = reader->window;
    *indent = reader->indent;
    for (;;) {
        int byte = window_peek(window, 0);
        if (byte == 0xef && window_peek(window, 2) >= 0 &&
            byte_order_mark_size(window_view(window)) > 0) {
            window_take(window, 3);
            continue;
        }
        if (!is_blank(byte) && byte != ',' && byte != RECORD_SEPARATOR && byte != DOS_END_OF_FILE) {
            return byte;
        }
        window_take(window, 1);
        if (byte == '\n' && reader->is_by_line && reader->place == JSON_PLACE_TOP) {
            return byte;
        }
        if (byte == '\n') {
            *indent = 0;
        } else if (*indent != JSON_SPAN_MID_LINE) {
            ++*indent;
        }
    }
}

static bool contains(Slice text, const char *word) {
    return memmem(text.data, text.size, word, strlen(word)) != NULL;
}

/* An event may have "features" of its own, so GeoJSON must also show its type: the collection's
 * before them, or else the first one's. `head_size` reaches just past their "[". */
static bool is_feature_collection(Window *window, size_t head_size) {
    if (contains(slice_of(window_view(window).data, head_size), "\"FeatureCollection\"")) {
        return true;
    }
    Slice view = window_view(window);
    JsonCursor cursor = json_cursor(slice_of(view.data + head_size, view.size - head_size));
    if (json_peek(&cursor) == ']') {
        return contains(slice_of(cursor.at, MIN_OF((size_t)(cursor.end - cursor.at), KIB)),
                        "\"FeatureCollection\"");
    }
    if (json_peek(&cursor) != '{') {
        return false;
    }
    JsonValue first;
    JsonValue type;
    const PathStep step = {.name = slice_of_string("type")};
    JsonCursor scanned = cursor;
    if (!json_scan_value(&scanned, &first)) {
        return contains(slice_of(cursor.at, MIN_OF((size_t)(cursor.end - cursor.at), KIB)),
                        "\"geometry\"");
    }
    return json_find(&first, &step, 1, &type) && slice_is(type.text, "\"Feature\"");
}

static JsonSpan measure_object(JsonReader *reader) {
    Window *window = reader->window;
    const char *given = window->options->records_field;
    const char *field = given != NULL ? given : "features";
    JsonSpan span = json_span_measure(
        window, (JsonSpanRules){.stop_field = reader->place == JSON_PLACE_TOP ? field : NULL});
    if (!span.is_at_stop_field || given != NULL) {
        return span;
    }
    if (!is_feature_collection(window, span.size)) {
        return json_span_measure(window, (JsonSpanRules){0});
    }
    if (!reader->has_seen_collection) {
        window_note_guess(window, "a record for each GeoJSON feature (--records)");
    }
    reader->has_seen_collection = true;
    return span;
}

/* What is not an object or array is no event, but it is kept as a record for the archiver to
 * reject. */
static JsonSpan measure_scalar(Window *window) {
    JsonSpan span = {0};
    for (int byte; span.size < KIB && (byte = window_peek(window, span.size)) >= 0 && byte != ',' &&
                   byte != ']' && byte != '\n';) {
        span.size++;
    }
    JsonValue value;
    Error ignored;
    if (json_validate(slice_of(window_view(window).data, span.size), &value, &ignored) !=
        STATUS_OK) {
        span.problem = "this is not JSON";
    }
    return span;
}

/* Whether a broken last record has taken the end of its array along. */
static bool closes_array(const JsonReader *reader, Slice text) {
    if (reader->place == JSON_PLACE_COLLECTION && text.size > 0 &&
        text.data[text.size - 1] == '}') {
        text = trim_blanks(slice_of(text.data, text.size - 1));
    }
    return text.size > 0 && text.data[text.size - 1] == ']';
}

static void take_record(JsonReader *reader, JsonSpan span, size_t indent, InputRecord *record) {
    Window *window = reader->window;
    uint8_t first =
        window_view(window).size > 0 && !span.is_too_large ? window_view(window).data[0] : '{';
    bool is_stray_line =
        first != '{' && (reader->place == JSON_PLACE_TOP || first == '/' || first == '#');
    if (span.problem == NULL) {
        reader->record_indent = indent != JSON_SPAN_MID_LINE ? indent : reader->record_indent;
    } else if (is_stray_line) {
        window_take_line(window, record);
        window_set_problem(window, record, "%s", span.problem);
        reader->indent = 0;
        return;
    } else {
        indent = MAX_OF(indent, reader->record_indent);
        json_span_recover(window, indent, &span);
    }
    Slice text = trim_blanks(window_take(window, span.size));
    if (span.problem != NULL && window_view(window).size == 0 && closes_array(reader, text)) {
        reader->place = JSON_PLACE_TOP;
    }
    if (span.problem != NULL && indent != JSON_SPAN_MID_LINE) {
        /* The next record's indentation went with this one. */
        reader->indent = indent;
    }
    if (span.is_too_large) {
        window_set_too_large(window, record);
        return;
    }
    record->value = text;
    if (span.problem != NULL) {
        window_set_problem(window, record, "%s", span.problem);
        return;
    }
    record->value = window_recode(window, text);
    JsonValue value;
    Error error;
    if (window->line == record->line) {
        return;
    }
    if (json_validate(record->value, &value, &error) != STATUS_OK) {
        window_set_problem(window, record, "%s", error.message);
        return;
    }
    reader->compact.size = 0;
    json_append_compact(&reader->compact, record->value);
    record->value = buffer_slice(&reader->compact);
}

static void close_array(JsonReader *reader) {
    Window *window = reader->window;
    window_take(window, 1);
    if (reader->place == JSON_PLACE_COLLECTION) {
        window_take(window,
                    json_span_measure(window, (JsonSpanRules){.is_inside_object = true}).size);
    }
    reader->place = JSON_PLACE_TOP;
}

static Step next_value(JsonReader *reader, InputRecord *record) {
    Window *window = reader->window;
    size_t indent;
    int byte = skip_separators(reader, &indent);
    reader->indent = JSON_SPAN_MID_LINE;
    if (byte < 0) {
        if (reader->place != JSON_PLACE_TOP && window->ended == STATUS_END) {
            window->ended =
                error_set(&window->failure, STATUS_CORRUPT,
                          "%s is cut short: its array of records is never closed", window->name);
        }
        return STEP_END;
    }
    if (byte == ']') {
        close_array(reader);
    } else if (byte == '[' && reader->place == JSON_PLACE_TOP) {
        window_take(window, 1);
        reader->place = JSON_PLACE_ARRAY;
    } else if (byte != '\n') {
        *record = (InputRecord){.line = window->line};
        JsonSpan span =
            byte == '{' || byte == '[' ? measure_object(reader) : measure_scalar(window);
        if (!span.is_at_stop_field) {
            take_record(reader, span, indent, record);
            return STEP_RECORD;
        }
        window_take(window, span.size);
        reader->place = JSON_PLACE_COLLECTION;
    }
    return STEP_NOTHING;
}

bool json_reader_next(JsonReader *reader, InputRecord *record) {
    Step step = STEP_NOTHING;
    while (step == STEP_NOTHING) {
        bool is_by_line = reader->is_by_line && reader->place == JSON_PLACE_TOP &&
                          reader->window->line != reader->crowded_line;
        step = is_by_line ? next_line(reader, record) : next_value(reader, record);
    }
    return step == STEP_RECORD;
}
