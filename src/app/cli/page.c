#include "app/cli/page.h"

#include "app/cli/terminal.h"
#include "base/text.h"

/* Columns with nothing but nulls are left out. */
static Status print_section(const Section *section, Arena *arena, Error *error) {
    size_t *shown = arena_zeroed(arena, section->column_count, sizeof *shown);
    const char **names = arena_zeroed(arena, section->column_count, sizeof *names);
    Cell *cells = arena_zeroed(arena, section->column_count, sizeof *cells);
    size_t shown_count = 0;
    for (size_t column = 0; column < section->column_count; column++) {
        size_t at = column;
        while (at < section->cell_count && section->cells[at].kind == CELL_NULL) {
            at += section->column_count;
        }
        if (at < section->cell_count) {
            names[shown_count] = section->columns[column];
            shown[shown_count++] = column;
        }
    }
    Status status =
        terminal_write(slice_of_string(arena_format(arena, "\n%s\n", section->title)), error);
    Printer *printer = printer_new(OUTPUT_TABLE, names, shown_count);
    for (size_t row = 0; row < section->cell_count && status == STATUS_OK;
         row += section->column_count) {
        for (size_t i = 0; i < shown_count; i++) {
            Cell cell = section->cells[row + shown[i]];
            cells[i] = cell.kind == CELL_NULL ? cell_string("") : cell;
        }
        status = printer_row(printer, cells, error);
    }
    return printer_finish(printer, status, error);
}

static Status print_prose(const Section *section, Error *error) {
    Buffer text = {0};
    buffer_append_format(&text, "\n%s\n", section->title);
    for (size_t i = 0; i < section->cell_count; i++) {
        buffer_append_string(&text, "- ");
        text_append_printable(&text, section->cells[i].text);
        buffer_append_byte(&text, '\n');
    }
    Status status = terminal_write(buffer_slice(&text), error);
    buffer_free(&text);
    return status;
}

static Status print_for_people(const Page *page, const Section *sections, size_t section_count,
                               Error *error) {
    Buffer text = {0};
    for (size_t i = 0; i < page->fact_count; i++) {
        buffer_append_format(&text, "%-28s", page->fact_names[i]);
        cell_append_table(&text, page->facts[i]);
        buffer_append_byte(&text, '\n');
    }
    Status status = terminal_write(buffer_slice(&text), error);
    buffer_free(&text);
    for (size_t i = 0; i < section_count && status == STATUS_OK; i++) {
        if (sections[i].cell_count > 0) {
            status = sections[i].is_prose ? print_prose(&sections[i], error)
                                          : print_section(&sections[i], page->arena, error);
        }
    }
    return status;
}

static Status print_row(Page *page, OutputFormat format, const Section *sections,
                        size_t section_count, Error *error) {
    for (size_t i = 0; i < section_count; i++) {
        page_add_fact(page, sections[i].name, section_json(&sections[i], page->arena));
    }
    Printer *printer = printer_new(format, page->fact_names, page->fact_count);
    return printer_finish(printer, printer_row(printer, page->facts, error), error);
}

Status page_print(Page *page, OutputFormat format, const Section *sections, size_t section_count,
                  Error *error) {
    return format == OUTPUT_TABLE ? print_for_people(page, sections, section_count, error)
                                  : print_row(page, format, sections, section_count, error);
}
