/* Prints a report: a page for people, and otherwise one row. */
#pragma once

#include "app/cli/printer.h"
#include "app/service/report.h"

MUST_CHECK Status page_print(Page *page, OutputFormat format, const Section *sections,
                             size_t section_count, Error *error);
