/* A report of single facts and lists: a page for people, and otherwise one row. */
#pragma once

#include "app/cli/printer.h"
#include "base/arena.h"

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
MUST_CHECK Status page_print(Page *page, OutputFormat format, const Section *sections,
                             size_t section_count, Error *error);
