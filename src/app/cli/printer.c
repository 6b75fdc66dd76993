#include "app/cli/printer.h"

#include <locale.h>
#include <stdlib.h>
#include <wchar.h>

#include "app/cli/terminal.h"
#include "base/arena.h"
#include "base/text.h"

/* A table holds back this much to find its widths. Longer values are not cut, but stick out. */
enum { MAX_HELD_ROWS = 1000, MAX_COLUMN_WIDTH = 160 };
#define MAX_HELD_BYTES MIB

typedef struct {
    size_t width;
    bool is_numeric;
} PrintedColumn;

struct Printer {
    OutputFormat format;
    bool is_interactive;
    bool has_header;
    Arena arena;
    const char **names;
    PrintedColumn *columns;
    size_t column_count;
    Buffer line;
    Buffer held; /* a table's cells, each ending in a NUL, which printable text never has */
    size_t held_row_count;
    locale_t utf8_locale; /* or 0 */
};

Printer *printer_new(OutputFormat format, const char *const *column_names, size_t column_count) {
    Printer *printer = memory_zeroed(1, sizeof *printer);
    printer->format = format;
    printer->is_interactive = terminal_stdout_is_interactive();
    printer->column_count = column_count;
    printer->columns = arena_zeroed(&printer->arena, column_count + 1, sizeof *printer->columns);
    printer->names = arena_zeroed(&printer->arena, column_count + 1, sizeof *printer->names);
    if (format == OUTPUT_JSON) {
        column_names =
            columns_made_distinct((Columns){column_names, column_count}, &printer->arena).names;
    }
    for (size_t i = 0; i < column_count; i++) {
        printer->names[i] = arena_string(&printer->arena, column_names[i]);
    }
    if (format == OUTPUT_TABLE) {
        printer->utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    }
    return printer;
}

/* Terminal cells, counted only as far as any column can be wide. `text` is valid UTF-8. */
static size_t display_width(const Printer *printer, const char *text) {
    locale_t before = uselocale(printer->utf8_locale);
    size_t width = 0;
    mbstate_t state = {0};
    while (*text != '\0' && width <= MAX_COLUMN_WIDTH) {
        wchar_t character = 0;
        size_t size = (uint8_t)*text < 0x80 ? 1 : mbrtowc(&character, text, 4, &state);
        int cells = size > 1 && size <= 4 ? wcwidth(character) : 1;
        width += cells >= 0 ? (size_t)cells : 1;
        text += size <= 4 ? size : 1;
    }
    uselocale(before);
    return width;
}

static void append_repeated(Buffer *out, char byte, size_t count) {
    memset(buffer_reserve(out, count), byte, count);
    out->size += count;
}

static Status write_line(Printer *printer, Error *error) {
    /* JSON lets a string hold DEL and the C1 controls bare. Their escapes mean the same. */
    if (printer->format == OUTPUT_JSON && printer->is_interactive) {
        Buffer printable = {0};
        text_append_printable(&printable, buffer_slice(&printer->line));
        buffer_free(&printer->line);
        printer->line = printable;
    }
    buffer_append_byte(&printer->line, '\n');
    Status status = terminal_write(buffer_slice(&printer->line), error);
    printer->line.size = 0;
    return status;
}

/* Writes the row of NUL-terminated cells at `*cells`, and moves past it. */
static Status write_aligned(Printer *printer, const char **cells, Error *error) {
    size_t owed_spaces = 0;
    for (size_t i = 0; i < printer->column_count; i++) {
        const PrintedColumn *column = &printer->columns[i];
        size_t padding = column->width - MIN_OF(display_width(printer, *cells), column->width);
        owed_spaces += column->is_numeric ? padding : 0;
        if (**cells != '\0') {
            append_repeated(&printer->line, ' ', owed_spaces);
            buffer_append_string(&printer->line, *cells);
            owed_spaces = 0;
        }
        owed_spaces += (column->is_numeric ? 0 : padding) + 2;
        *cells += strlen(*cells) + 1;
    }
    return write_line(printer, error);
}

static void hold_cell(Printer *printer, Buffer *into, size_t position, Cell cell) {
    size_t start = into->size;
    cell_append_table(into, cell);
    buffer_append_byte(into, '\0');
    if (!printer->has_header) {
        PrintedColumn *column = &printer->columns[position];
        size_t width = display_width(printer, (const char *)into->data + start);
        column->width = MAX_OF(column->width, MIN_OF(width, (size_t)MAX_COLUMN_WIDTH));
        column->is_numeric |=
            cell.kind == CELL_INTEGER || cell.kind == CELL_SIZE || cell.kind == CELL_DOUBLE;
    }
}

static Status write_table_header(Printer *printer, Error *error) {
    Buffer names = {0};
    for (size_t i = 0; i < printer->column_count; i++) {
        hold_cell(printer, &names, i, cell_string(printer->names[i]));
    }
    const char *cells = buffer_string(&names);
    Status status = write_aligned(printer, &cells, error);
    buffer_free(&names);
    for (size_t i = 0; i < printer->column_count; i++) {
        append_repeated(&printer->line, ' ', i > 0 ? 2 : 0);
        append_repeated(&printer->line, '-', printer->columns[i].width);
    }
    return status == STATUS_OK ? write_line(printer, error) : status;
}

static Status write_header(Printer *printer, Error *error) {
    Status status = STATUS_OK;
    if (!printer->has_header && printer->format == OUTPUT_TABLE) {
        status = write_table_header(printer, error);
    } else if (!printer->has_header && printer->format == OUTPUT_CSV) {
        columns_append_csv(&printer->line, (Columns){printer->names, printer->column_count},
                           printer->is_interactive);
        status = write_line(printer, error);
    }
    printer->has_header = true;
    return status;
}

static Status write_held(Printer *printer, Error *error) {
    Status status = write_header(printer, error);
    const char *cells = (const char *)printer->held.data;
    for (size_t i = 0; i < printer->held_row_count && status == STATUS_OK; i++) {
        status = write_aligned(printer, &cells, error);
    }
    printer->held.size = 0;
    printer->held_row_count = 0;
    return status;
}

Status printer_row(Printer *printer, const Cell *cells, Error *error) {
    if (printer->format == OUTPUT_TABLE) {
        for (size_t i = 0; i < printer->column_count; i++) {
            hold_cell(printer, &printer->held, i, cells[i]);
        }
        printer->held_row_count++;
        bool can_wait = !printer->has_header && printer->held_row_count < MAX_HELD_ROWS &&
                        printer->held.size < MAX_HELD_BYTES;
        return can_wait ? STATUS_OK : write_held(printer, error);
    }
    if (write_header(printer, error) != STATUS_OK) {
        return error->status;
    }
    if (printer->format == OUTPUT_CSV) {
        cells_append_csv(&printer->line, cells, printer->column_count, printer->is_interactive);
        return write_line(printer, error);
    }
    buffer_append_byte(&printer->line, '{');
    for (size_t i = 0; i < printer->column_count; i++) {
        if (i > 0) {
            buffer_append_byte(&printer->line, ',');
        }
        cell_append_json(&printer->line, printer->names[i], cells[i]);
    }
    buffer_append_byte(&printer->line, '}');
    return write_line(printer, error);
}

static Status take_row(void *printer, const Cell *cells, Error *error) {
    return printer_row(printer, cells, error);
}

RowSink printer_sink(Printer *printer) {
    return (RowSink){take_row, printer};
}

Status printer_flush(Printer *printer, Error *error) {
    if (printer->held_row_count > 0 && write_held(printer, error) != STATUS_OK) {
        return error->status;
    }
    return terminal_flush(error);
}

Status printer_finish(Printer *printer, Status status, Error *error) {
    if (status == STATUS_OK) {
        status = write_held(printer, error) == STATUS_OK ? terminal_flush(error) : error->status;
    } else {
        /* The rows so far go out before the error does, which matters more than their fate. */
        Error ignored;
        Status flushed = printer_flush(printer, &ignored);
        (void)flushed;
    }
    if (printer->utf8_locale != (locale_t)0) {
        freelocale(printer->utf8_locale);
    }
    buffer_free(&printer->line);
    buffer_free(&printer->held);
    arena_free(&printer->arena);
    free(printer);
    return status;
}
