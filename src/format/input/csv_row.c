#include "format/input/csv_row.h"

#include <stdlib.h>

#include "format/input/window.h"

static void add_cell(CsvRow *row, Slice text, bool is_quoted) {
    if (row->count > CSV_MAX_CELLS) {
        row->extent = row->count;
        return;
    }
    if (row->count == row->capacity) {
        row->cells = memory_grow(row->cells, &row->capacity, row->count + 1, sizeof *row->cells);
    }
    row->cells[row->count++] = (CsvCell){text, is_quoted};
    if (trim_blanks(text).size > 0) {
        row->filled++;
        row->extent = row->count;
    }
}

static const uint8_t *skip_padding(const uint8_t *at, const uint8_t *end, uint8_t delimiter) {
    while (at < end && *at != delimiter && *at != '\n' && is_blank(*at)) {
        at++;
    }
    return at;
}

static const uint8_t *find_closing_quote(const uint8_t *at, const uint8_t *end) {
    while ((at = memchr(at, '"', (size_t)(end - at))) != NULL && at + 1 < end && at[1] == '"') {
        at += 2;
    }
    return at;
}

CsvRowOutcome csv_row_split(CsvRow *row, Slice text, CsvDialect dialect) {
    uint8_t delimiter = dialect.delimiter;
    *row = (CsvRow){.cells = row->cells, .capacity = row->capacity};
    const uint8_t *end = text.data + text.size;
    for (const uint8_t *at = text.data + byte_order_mark_size(text);; at++) {
        const uint8_t *start = at;
        const uint8_t *quote = skip_padding(at, end, delimiter);
        bool is_quoted = dialect.has_quoting && quote < end && *quote == '"';
        if (is_quoted) {
            const uint8_t *closing = find_closing_quote(quote + 1, end);
            if (closing == NULL) {
                return CSV_ROW_OPEN_QUOTE;
            }
            bool spans_lines = memchr(quote, '\n', (size_t)(closing - quote)) != NULL;
            row->spans_lines |= spans_lines;
            at = skip_padding(closing + 1, end, delimiter);
            is_quoted = at == end || *at == delimiter || *at == '\n';
            if (is_quoted) {
                add_cell(row, slice_between(quote + 1, closing), true);
            } else if (spans_lines) {
                return CSV_ROW_BAD_QUOTE;
            }
        }
        if (!is_quoted) {
            while (at < end && *at != delimiter && *at != '\n') {
                at++;
            }
            bool has_cr = at > start && at[-1] == '\r' && (at == end || *at == '\n');
            add_cell(row, slice_between(start, at - has_cr), false);
        }
        if (at == end || *at == '\n') {
            row->size_bytes = (size_t)(at - text.data) + (at < end);
            return CSV_ROW_WHOLE;
        }
    }
}

void csv_row_take(CsvRow *row, Slice *text, CsvDialect dialect) {
    if (csv_row_split(row, *text, dialect) == CSV_ROW_WHOLE) {
        *text = slice_of(text->data + row->size_bytes, text->size - row->size_bytes);
    } else {
        row->count = row->filled = row->extent = 0;
        split_line(text);
    }
}

void csv_row_free(CsvRow *row) {
    free(row->cells);
    *row = (CsvRow){0};
}

Slice csv_cell_value(CsvCell cell, Buffer *scratch) {
    if (!cell.is_quoted || memchr(cell.text.data, '"', cell.text.size) == NULL) {
        return cell.text;
    }
    scratch->size = 0;
    for (size_t i = 0; i < cell.text.size; i += cell.text.data[i] == '"' ? 2 : 1) {
        buffer_append_byte(scratch, cell.text.data[i]);
    }
    return buffer_slice(scratch);
}
