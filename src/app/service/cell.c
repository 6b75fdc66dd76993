#include "app/service/cell.h"

#include <inttypes.h>
#include <math.h>

#include "base/instant.h"
#include "base/map.h"
#include "base/text.h"
#include "base/units.h"

Cell cell_timestamp(int64_t timestamp_ms) {
    bool is_instant = timestamp_ms != -1 && timestamp_ms >= INSTANT_MIN_US / US_PER_MS &&
                      timestamp_ms <= INSTANT_MAX_US / US_PER_MS;
    return is_instant ? cell_instant(timestamp_ms * US_PER_MS) : cell_null();
}

Cell cell_of_query_value(QueryValue value) {
    switch (value.kind) {
    case QUERY_BOOL:
        return cell_bool(value.integer != 0);
    case QUERY_INTEGER:
        return cell_integer(value.integer);
    case QUERY_DOUBLE:
        return cell_double(value.real);
    case QUERY_TIME:
        return cell_instant(value.integer);
    case QUERY_TEXT:
        return cell_text(value.bytes);
    case QUERY_BYTES:
        return cell_bytes(value.bytes);
    case QUERY_NULL:
        break;
    }
    return cell_null();
}

static bool is_text(Cell cell) {
    return cell.kind == CELL_TEXT || cell.kind == CELL_JSON || cell.kind == CELL_BYTES;
}

static bool needs_base64(Cell cell) {
    return cell.kind == CELL_BASE64 || (cell.kind == CELL_BYTES && !utf8_is_valid(cell.text));
}

static void append_base64(Buffer *out, const char *before, Cell cell) {
    buffer_append_string(out, before);
    (cell.kind == CELL_BASE64 ? text_append_printable : text_append_base64)(out, cell.text);
}

/* What is neither text nor null. */
static void append_plain(Buffer *out, Cell cell) {
    if (cell.kind == CELL_BOOL) {
        buffer_append_string(out, cell.integer != 0 ? "true" : "false");
    } else if (cell.kind == CELL_INSTANT) {
        buffer_append_string(out, instant_text(cell.integer).text);
    } else if (cell.kind != CELL_DOUBLE) {
        buffer_append_format(out, "%" PRId64, cell.integer);
    } else if (isfinite(cell.real)) {
        buffer_append_string(out, text_of_double(cell.real).text);
    } else {
        /* JSON has no infinity, but readers make one of a number this large. */
        buffer_append_string(out, isnan(cell.real) ? "null" : cell.real < 0 ? "-9e999" : "9e999");
    }
}

void cell_append_table(Buffer *out, Cell cell) {
    if (cell.kind == CELL_BASE64) {
        append_base64(out, "base64:", cell);
    } else if (is_text(cell)) {
        text_append_printable(out, cell.text);
    } else if (cell.kind == CELL_NULL) {
        buffer_append_string(out, "NULL");
    } else if (cell.kind == CELL_SIZE) {
        buffer_append_string(out, units_size_text(cell.integer).text);
    } else {
        append_plain(out, cell);
    }
}

void cell_append_json(Buffer *out, const char *name, Cell cell) {
    text_append_json(out, slice_of_string(name));
    if (needs_base64(cell)) {
        out->size--;
        append_base64(out, "_base64\":\"", cell);
        buffer_append_byte(out, '"');
        return;
    }
    buffer_append_byte(out, ':');
    if (cell.kind == CELL_JSON) {
        /* In valid JSON a line break can only be space between tokens. */
        for (size_t i = 0; i < cell.text.size; i++) {
            uint8_t byte = cell.text.data[i];
            buffer_append_byte(out, byte < ' ' ? ' ' : byte);
        }
    } else if (is_text(cell)) {
        text_append_json(out, cell.text);
    } else if (cell.kind == CELL_NULL) {
        buffer_append_string(out, "null");
    } else if (cell.kind == CELL_INSTANT) {
        buffer_append_format(out, "\"%s\"", instant_text(cell.integer).text);
    } else {
        append_plain(out, cell);
    }
}

static bool is_one_of(uint8_t byte, const char *bytes) {
    return byte != 0 && strchr(bytes, byte) != NULL;
}

static bool would_run_as_formula(Slice text) {
    size_t start = 0;
    while (start < text.size && is_one_of(text.data[start], " \n")) {
        start++;
    }
    if (start == text.size || !is_one_of(text.data[start], "=+-@\t\r")) {
        return false;
    }
    /* A sign before nothing but a number is that number's. */
    bool is_number = is_one_of(text.data[start], "+-");
    for (size_t i = start + 1; i < text.size && is_number; i++) {
        is_number = is_digit(text.data[i]) || text.data[i] == '.';
    }
    return !is_number;
}

/* Empty text is quoted, which tells it from null. So is what other locales split cells at. */
static void append_csv_text(Buffer *out, Slice text) {
    bool is_formula = would_run_as_formula(text);
    bool needs_quotes = text.size == 0;
    for (size_t i = 0; i < text.size && !needs_quotes; i++) {
        needs_quotes = is_one_of(text.data[i], "\",;\t\r\n");
    }
    buffer_append_string(out, needs_quotes ? "\"" : "");
    buffer_append_string(out, is_formula ? "'" : "");
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"') {
            buffer_append_byte(out, '"');
        }
        buffer_append_byte(out, text.data[i]);
    }
    buffer_append_string(out, needs_quotes ? "\"" : "");
}

void cell_append_csv(Buffer *out, Cell cell, bool is_for_terminal) {
    if (needs_base64(cell)) {
        append_base64(out, "base64:", cell);
    } else if (is_text(cell) && is_for_terminal) {
        Buffer printable = {0};
        text_append_printable(&printable, cell.text);
        append_csv_text(out, buffer_slice(&printable));
        buffer_free(&printable);
    } else if (is_text(cell)) {
        append_csv_text(out, cell.text);
    } else if (cell.kind != CELL_NULL) {
        append_plain(out, cell);
    }
}

Columns columns_made_distinct(Columns columns, Arena *arena) {
    const char **names = arena_zeroed(arena, columns.count + 1, sizeof *names);
    Map taken = {0};
    for (size_t i = columns.count; i-- > 0;) {
        map_put(&taken, slice_of_string(columns.names[i]), &names[i]);
    }
    for (size_t i = 0; i < columns.count; i++) {
        names[i] = columns.names[i];
        const char **owner = map_get(&taken, slice_of_string(names[i]));
        for (size_t n = 2; owner != NULL && owner != &names[i]; n++) {
            names[i] = arena_format(arena, "%s_%zu", columns.names[i], n);
            owner = map_get(&taken, slice_of_string(names[i]));
        }
        map_put(&taken, slice_of_string(names[i]), &names[i]);
    }
    map_free(&taken);
    return (Columns){names, columns.count};
}
