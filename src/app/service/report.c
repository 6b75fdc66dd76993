#include "app/service/report.h"

void page_add_fact(Page *page, const char *name, Cell value) {
    ASSERT(page->fact_count < PAGE_MAX_FACTS);
    page->fact_names[page->fact_count] = name;
    page->facts[page->fact_count++] = value;
}

void section_add_row(Section *section, const Cell *cells, Arena *arena) {
    section->cells = arena_grow(arena, section->cells, &section->capacity,
                                section->cell_count + section->column_count, sizeof *cells);
    memcpy(section->cells + section->cell_count, cells, section->column_count * sizeof *cells);
    section->cell_count += section->column_count;
}

Cell section_json(const Section *section, Arena *arena) {
    Buffer json = {0};
    buffer_append_byte(&json, '[');
    for (size_t row = 0; row < section->cell_count; row += section->column_count) {
        buffer_append_string(&json, row > 0 ? ",{" : "{");
        for (size_t i = 0; i < section->column_count; i++) {
            if (section->cells[row + i].kind != CELL_NULL) {
                buffer_append_string(&json, i > 0 ? "," : "");
                cell_append_json(&json, section->columns[i], section->cells[row + i]);
            }
        }
        buffer_append_byte(&json, '}');
    }
    buffer_append_byte(&json, ']');
    Cell cell = cell_json(slice_of_string(arena_copy(arena, buffer_slice(&json))));
    buffer_free(&json);
    return cell;
}

void report_add_section(Report *report, Section section) {
    ASSERT(report->section_count < REPORT_MAX_SECTIONS);
    report->sections[report->section_count++] = section;
}
