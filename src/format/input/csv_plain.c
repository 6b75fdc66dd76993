#include "format/input/csv_plain.h"

#include "base/text.h"
#include "format/input/byte_vector.h"

enum {
    /* How far past a cell's end its scanning and copying may read. */
    OVERREAD_BYTES = 2 * VECTOR_BYTES,
    SAFE_INTEGER_DIGITS = 18,
};

typedef struct {
    const uint8_t *at;
    const uint8_t *limit; /* no vector starts here or later */
    ByteVector seen;      /* all bytes so far and some more, ORed */
} Scan;

/* Moves to the next `stop`, quote, backslash or control character. */
static inline bool scan_to(Scan *scan, uint8_t stop) {
    for (; scan->at < scan->limit; scan->at += VECTOR_BYTES) {
        ByteVector bytes = vector_load(scan->at);
        uint32_t stops = vector_mask((bytes == (int8_t)stop) | (bytes == '"') | (bytes == '\\') |
                                     ((bytes & ~0x1f) == 0));
        scan->seen |= bytes;
        if (stops != 0) {
            scan->at += __builtin_ctz(stops);
            return true;
        }
    }
    return false;
}

/* Leaves the scan at the byte after the cell. */
static inline bool scan_cell(Scan *scan, uint8_t delimiter, CsvCell *cell) {
    const uint8_t *start = scan->at;
    if (!scan_to(scan, delimiter)) {
        return false;
    }
    *cell = (CsvCell){slice_between(start, scan->at), *start == '"'};
    if (!cell->is_quoted) {
        return true;
    }
    scan->at++;
    if (!scan_to(scan, '"') || *scan->at != '"') {
        return false;
    }
    cell->text = slice_between(start + 1, scan->at++);
    return true;
}

/* May read and write up to a vector too much. */
static inline uint8_t *copy_in_vectors(uint8_t *out, Slice text) {
    memcpy(out, text.data, VECTOR_BYTES);
    for (size_t at = VECTOR_BYTES; at < text.size; at += VECTOR_BYTES) {
        memcpy(out + at, text.data + at, VECTOR_BYTES);
    }
    return out + text.size;
}

static inline uint32_t mask_non_digits(const uint8_t *at) {
    ByteVector bytes = vector_load(at);
    return vector_mask((bytes < '0') | (bytes > '9'));
}

/* Copies a number that is JSON's but for its decimal mark, and has no exponent; or gives NULL. */
static inline uint8_t *copy_number(uint8_t *out, Slice text, uint8_t decimal_mark) {
    size_t sign = text.data[0] == '-';
    const uint8_t *digits = text.data + sign;
    size_t size = text.size - sign;
    if (size >= OVERREAD_BYTES) {
        return NULL;
    }
    uint32_t end = UINT32_C(1) << size;
    uint32_t others =
        (mask_non_digits(digits) | mask_non_digits(digits + VECTOR_BYTES) << VECTOR_BYTES) &
        (end - 1);
    size_t whole = (size_t)__builtin_ctz(others | end);
    if (whole == 0 || whole > SAFE_INTEGER_DIGITS || (digits[0] == '0' && whole > 1) ||
        (others != 0 &&
         ((others & (others - 1)) != 0 || digits[whole] != decimal_mark || whole + 1 == size))) {
        return NULL;
    }
    copy_in_vectors(out, text);
    out[sign + whole] = '.'; /* past the end of an integer */
    return out + text.size;
}

static inline uint8_t *copy_string(uint8_t *out, Slice text) {
    *out = '"';
    out = copy_in_vectors(out + 1, text);
    *out = '"';
    return out + 1;
}

/* Returns whether the cell shows that its row is neither blank nor the header. */
static inline bool append_member(CsvReader *reader, const CsvColumn *column, CsvCell cell,
                                 bool is_known_as_data) {
    Buffer *json = &reader->json;
    Slice text = cell.text;
    uint8_t *out = buffer_reserve(json, column->key.size + text.size + OVERREAD_BYTES);
    *out = ',';
    uint8_t *value = copy_in_vectors(out + 1, column->key);
    bool is_trimmed = text.size > 0 && text.data[0] != ' ' && text.data[text.size - 1] != ' ';
    uint8_t *end = !is_trimmed       ? NULL
                   : column->is_text ? copy_string(value, text)
                                     : copy_number(value, text, column->style.decimal_mark);
    json->size = (size_t)((end != NULL ? end : value) - json->data);
    if (end == NULL) {
        csv_reader_append_cell(reader, column, cell);
    }
    return is_known_as_data || (is_trimmed && !slice_equal(text, column->heading));
}

bool csv_plain_take(CsvReader *reader, InputRecord *record) {
    Window *window = reader->window;
    Slice view = window_view(window);
    uint8_t delimiter = reader->dialect.delimiter;
    if (view.size <= 2 * OVERREAD_BYTES || byte_order_mark_size(view) > 0) {
        return false;
    }
    Scan scan = {.at = view.data, .limit = view.data + view.size - OVERREAD_BYTES - VECTOR_BYTES};
    const CsvColumn *end = reader->columns.items + reader->columns.required;
    bool is_data = false;
    reader->json.size = 0;
    for (const CsvColumn *column = reader->columns.items; column < end; column++) {
        CsvCell cell;
        if (!scan_cell(&scan, delimiter, &cell) || (column + 1 < end && *scan.at++ != delimiter)) {
            return false;
        }
        is_data = append_member(reader, column, cell, is_data);
    }
    Slice line = slice_between(view.data, scan.at);
    scan.at += *scan.at == '\r';
    if (!is_data || *scan.at != '\n' || line.size > window->options->max_record_bytes) {
        return false;
    }
    if (vector_mask(scan.seen) != 0) {
        if (!utf8_is_valid(line)) {
            return false;
        }
        window_recode(window, line); /* for its vote */
    }
    reader->json.data[0] = '{';
    buffer_append_byte(&reader->json, '}');
    *record = (InputRecord){.value = buffer_slice(&reader->json), .line = window->line++};
    window->at += (size_t)(scan.at + 1 - view.data);
    return true;
}
