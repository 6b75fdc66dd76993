/* A report of single facts and lists. */
#pragma once

#include "app/service/cell.h"

/* A list: a titled table for people, and otherwise a JSON array. */
typedef struct {
    const char *name;
    const char *title;
    const char *const *columns;
    size_t column_count;
    bool is_prose; /* of one column, which people get as whole lines */
    Cell *cells;
    size_t cell_count;
    size_t capacity;
} Section;

enum { PAGE_MAX_FACTS = 24 };

typedef struct {
    Arena *arena;
    const char *fact_names[PAGE_MAX_FACTS];
    Cell facts[PAGE_MAX_FACTS];
    size_t fact_count;
} Page;

void page_add_fact(Page *page, const char *name, Cell value);
void section_add_row(Section *section, const Cell *cells, Arena *arena);
/* An array of objects, which leave their nulls out. */
Cell section_json(const Section *section, Arena *arena);

enum { REPORT_MAX_SECTIONS = 8 };

typedef struct {
    Page page;
    Section sections[REPORT_MAX_SECTIONS];
    size_t section_count;
} Report;

void report_add_section(Report *report, Section section);
