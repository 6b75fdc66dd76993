#include "app/service/cell.h"

#include <math.h>

#include "base/digits.h"
#include "base/instant.h"
#include "base/map.h"
#include "base/text.h"
#include "base/units.h"

Cell cell_timestamp(int64_t timestamp_ms) {
    bool is_instant = timestamp_ms != -1 && timestamp_ms >= INSTANT_MIN_US / US_PER_MS &&
                      timestamp_ms <= INSTANT_MAX_US / US_PER_MS;
    return is_instant ? cell_instant(timestamp_ms * US_PER_MS) : cell_null();
}

void cells_of_query_values(const QueryValue *values, size_t count, Cell *cells) {
    static const CellKind kinds[] = {
        [QUERY_NULL] = CELL_NULL,     [QUERY_BOOL] = CELL_BOOL,    [QUERY_INTEGER] = CELL_INTEGER,
        [QUERY_DOUBLE] = CELL_DOUBLE, [QUERY_TIME] = CELL_INSTANT, [QUERY_TEXT] = CELL_TEXT,
        [QUERY_BYTES] = CELL_BYTES};
    for (size_t i = 0; i < count; i++) {
        cells[i].kind = kinds[values[i].kind];
        if (values[i].kind == QUERY_TEXT || values[i].kind == QUERY_BYTES) {
            cells[i].text = values[i].bytes;
        } else {
            cells[i].integer = values[i].integer; /* or the bits of a double */
        }
    }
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

/* What is neither text nor null. It takes DIGITS_ROOM_BYTES. */
__attribute__((always_inline)) static inline char *put_plain(char *out, const Cell *cell) {
    if (cell->kind == CELL_DOUBLE) {
        /* JSON has no infinity, but readers make one of a number this large. */
        return isfinite(cell->real) ? digits_put_double(out, cell->real)
               : isnan(cell->real)  ? stpcpy(out, "null")
                                    : stpcpy(out, cell->real < 0 ? "-9e999" : "9e999");
    }
    if (cell->kind == CELL_BOOL) {
        static const char words[2][8] = {"false", "true"};
        memcpy(out, words[cell->integer != 0], sizeof words[0]);
        return out + 4 + (cell->integer == 0);
    }
    return cell->kind == CELL_INSTANT ? digits_put_instant(out, cell->integer)
                                      : digits_put_integer(out, cell->integer);
}

static void append_plain(Buffer *out, const Cell *cell) {
    char *start = (char *)buffer_reserve(out, DIGITS_ROOM_BYTES);
    out->size += (size_t)(put_plain(start, cell) - start);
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
        append_plain(out, &cell);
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
        buffer_append_byte(out, '"');
        append_plain(out, &cell);
        buffer_append_byte(out, '"');
    } else {
        append_plain(out, &cell);
    }
}

static bool would_run_as_formula(Slice text) {
    static const bool starts_formula[256] = {
        ['='] = true, ['+'] = true, ['-'] = true, ['@'] = true, ['\t'] = true, ['\r'] = true};
    size_t start = 0;
    while (start < text.size && (text.data[start] == ' ' || text.data[start] == '\n')) {
        start++;
    }
    if (start == text.size || !starts_formula[text.data[start]]) {
        return false;
    }
    /* A sign before nothing but a number is that number's. */
    bool is_number = text.data[start] == '+' || text.data[start] == '-';
    for (size_t i = start + 1; i < text.size && is_number; i++) {
        is_number = is_digit(text.data[i]) || text.data[i] == '.';
    }
    return !is_number;
}

/* Empty text is quoted, which tells it from null. So is what other locales split cells at. */
static bool needs_quotes(Slice text) {
    static const bool is_special[256] = {
        ['"'] = true, [','] = true, [';'] = true, ['\t'] = true, ['\r'] = true, ['\n'] = true};
    bool is_found = text.size == 0;
    for (size_t i = 0; i < text.size; i++) {
        is_found |= is_special[text.data[i]];
    }
    return is_found;
}

static void append_csv_text(Buffer *out, Slice text) {
    bool is_quoted = needs_quotes(text);
    if (is_quoted) {
        buffer_append_byte(out, '"');
    }
    if (would_run_as_formula(text)) {
        buffer_append_byte(out, '\'');
    }
    if (!is_quoted) {
        buffer_append_slice(out, text);
        return;
    }
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"') {
            buffer_append_byte(out, '"');
        }
        buffer_append_byte(out, text.data[i]);
    }
    buffer_append_byte(out, '"');
}

static void append_csv_bytes(Buffer *out, const Cell *cell, bool is_for_terminal) {
    if (needs_base64(*cell)) {
        append_base64(out, "base64:", *cell);
    } else if (is_for_terminal) {
        Buffer printable = {0};
        text_append_printable(&printable, cell->text);
        append_csv_text(out, buffer_slice(&printable));
        buffer_free(&printable);
    } else {
        append_csv_text(out, cell->text);
    }
}

/* Room is made once for all the cells whose size has a bound. */
void cells_append_csv(Buffer *out, const Cell *cells, size_t count, bool is_for_terminal) {
    size_t room_bytes = count * (DIGITS_ROOM_BYTES + 1);
    char *end = (char *)buffer_reserve(out, room_bytes);
    for (const Cell *cell = cells; cell < cells + count; cell++) {
        if (cell_has_bytes(cell)) {
            out->size = (size_t)(end - (char *)out->data);
            append_csv_bytes(out, cell, is_for_terminal);
            end = (char *)buffer_reserve(out, room_bytes);
        } else if (cell->kind != CELL_NULL) {
            end = put_plain(end, cell);
        }
        *end++ = ',';
    }
    out->size = (size_t)(end - (char *)out->data) - (count > 0);
}

void columns_append_csv(Buffer *out, Columns columns, bool is_for_terminal) {
    for (size_t i = 0; i < columns.count; i++) {
        buffer_append_string(out, i > 0 ? "," : "");
        cells_append_csv(out, (Cell[]){cell_string(columns.names[i])}, 1, is_for_terminal);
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
