#include "format/input/csv_reader.h"

#include <inttypes.h>

#include "base/text.h"
#include "format/input/csv_plain.h"

Status csv_reader_open(CsvReader *reader, Window *window, const CsvLayout *layout,
                       Spelling *spelling, Error *error) {
    *reader = (CsvReader){.window = window, .dialect = layout->dialect};
    const InputOptions *options = window->options;
    if (window_sample(window).size == 0 && window->ended == STATUS_OK) {
        return error_set(error, STATUS_INVALID,
                         "%s has no line end in its first megabyte, so it is not CSV",
                         window->name);
    }
    if (options->delimiter == 0 && layout->dialect.delimiter == '\t') {
        window_note_guess(window, "TSV (--delimiter)");
    } else if (options->delimiter == 0) {
        window_note_guess(window, "CSV with \"%c\" (--delimiter)", layout->dialect.delimiter);
    }
    window_take(window, layout->start_bytes);
    if (options->header_line == 0 && !layout->has_header) {
        window_note_guess(window, "rows from line %" PRId64 " with no header (--header-line)",
                          window->line);
    } else if (options->header_line == 0 && window->line > 1) {
        window_note_guess(window, "the header on line %" PRId64 " (--header-line)", window->line);
    }
    return csv_columns_read(&reader->columns, window, layout, spelling, error);
}

void csv_reader_close(CsvReader *reader) {
    arena_free(&reader->columns.arena);
    csv_row_free(&reader->row);
    buffer_free(&reader->json);
    buffer_free(&reader->scratch);
}

void csv_reader_append_cell(CsvReader *reader, const CsvColumn *column, CsvCell cell) {
    Buffer *json = &reader->json;
    Slice trimmed = trim_blanks(cell.text);
    if (!cell.is_quoted && reader->columns.is_padded) {
        cell.text = trimmed;
    }
    if ((column->is_text ? cell.text : trimmed).size == 0 ||
        (column->has_missing_markers && csv_is_missing_marker(trimmed))) {
        buffer_append_string(json, "null");
    } else if (column->is_text || !csv_append_number(json, trimmed, column->style)) {
        const char *boolean = column->is_text ? NULL : csv_boolean(trimmed);
        if (boolean != NULL) {
            buffer_append_string(json, boolean);
        } else {
            text_append_json(json, csv_cell_value(cell, &reader->scratch));
        }
    }
}

static Slice row_to_json(CsvReader *reader) {
    const CsvRow *row = &reader->row;
    Buffer *json = &reader->json;
    json->size = 0;
    buffer_append_byte(json, '{');
    for (size_t i = 0; i < MAX_OF(reader->columns.required, row->extent); i++) {
        const CsvColumn *column = &reader->columns.items[i];
        if (i > 0) {
            buffer_append_byte(json, ',');
        }
        buffer_append_slice(json, column->key);
        csv_reader_append_cell(reader, column, i < row->count ? row->cells[i] : (CsvCell){0});
    }
    buffer_append_byte(json, '}');
    return buffer_slice(json);
}

/* The size of the row at the start of the view if it goes on, in quotes, past its first line and
 * comes out right. Otherwise 0: the quote is a stray one, and must not swallow the next lines. */
static size_t measure_long_row(CsvReader *reader) {
    Window *window = reader->window;
    for (size_t searched = 0;;) {
        Slice lines = window_sample(window);
        /* Only a new quote can change the outcome. */
        if (memchr(lines.data + searched, '"', lines.size - searched) != NULL) {
            CsvRowOutcome outcome = csv_row_split(&reader->row, lines, reader->dialect);
            if (outcome != CSV_ROW_OPEN_QUOTE) {
                return outcome == CSV_ROW_WHOLE && csv_columns_fit(&reader->columns, &reader->row)
                           ? reader->row.size_bytes
                           : 0;
            }
        }
        searched = lines.size;
        if (window_view(window).size > window->options->max_record_bytes ||
            (!window_extend(window) && window_sample(window).size == searched)) {
            return 0;
        }
    }
}

/* Two stray quotes make one row of all the lines between them. */
static void doubt_quotes(CsvReader *reader, const InputRecord *record) {
    CsvRow line = {0};
    int64_t count = 0;
    bool is_rows = reader->columns.required > 1;
    for (Slice rest = record->value; is_rows && rest.size > 0; count++) {
        csv_row_take(&line, &rest, (CsvDialect){reader->dialect.delimiter, false});
        is_rows = line.count == 1 ? line.filled == 0 : csv_columns_fit(&reader->columns, &line);
    }
    csv_row_free(&line);
    if (is_rows) {
        reader->has_doubted_quotes = true;
        window_note_guess(reader->window,
                          "lines %" PRId64 " to %" PRId64 " as one row in quotes (--quotes)",
                          record->line, record->line + count - 1);
    }
}

/* Leaves the row's text in `record` and its cells in `reader->row`. */
static bool take_row(CsvReader *reader, InputRecord *record) {
    Window *window = reader->window;
    size_t line_size = window_line_size(window);
    bool is_open = csv_row_split(&reader->row, slice_of(window_view(window).data, line_size),
                                 reader->dialect) != CSV_ROW_WHOLE;
    size_t long_size = is_open ? measure_long_row(reader) : 0;
    if (long_size > 0) {
        *record = (InputRecord){.line = window->line};
        record->value = window_take(window, long_size);
        if (!reader->has_doubted_quotes) {
            doubt_quotes(reader, record);
        }
    } else if (!window_take_line(window, record)) {
        return false;
    } else if (is_open && record->problem == NULL) {
        window_set_problem(window, record, "a quote is never closed");
    }
    return true;
}

bool csv_reader_next(CsvReader *reader, InputRecord *record) {
    Window *window = reader->window;
    CsvRow *row = &reader->row;
    if (reader->dialect.has_quoting && csv_plain_take(reader, record)) {
        return true;
    }
    while (take_row(reader, record)) {
        if (record->problem != NULL) {
            return true;
        }
        Slice text = window_recode(window, record->value);
        if (text.data != record->value.data) {
            csv_row_split(row, text, reader->dialect);
        }
        if (row->extent == 0 || csv_columns_is_header(&reader->columns, row) ||
            slice_is(text, "\x1a")) {
            continue;
        }
        if (!csv_columns_fit(&reader->columns, row)) {
            window_set_problem(window, record, "the row has %zu cell%s where the header has %zu",
                               row->count, row->count == 1 ? "" : "s", reader->columns.required);
        } else if (!utf8_is_valid(text)) {
            window_set_problem(window, record,
                               "the row has bytes that are not valid in the file's encoding");
        } else {
            record->value = row_to_json(reader);
        }
        return true;
    }
    return false;
}
