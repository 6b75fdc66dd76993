#include "app/cli/import_summary.h"

#include "app/cli/terminal.h"
#include "base/text.h"
#include "base/units.h"

enum { NAMED_RESCUES = 3 };

Status table_counts_load(Catalog *catalog, const Table *table, Arena *arena, TableCounts *counts,
                         Error *error) {
    *counts = (TableCounts){0};
    LedgerSpanList spans;
    if (catalog_load_ledger(catalog, table->id, arena, &spans, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < spans.count; i++) {
        counts->records += spans.items[i].archived + spans.items[i].rejected;
    }
    return catalog_load_rescues(catalog, table->id, arena, &counts->rescues, error);
}

static int64_t rescued_before(RescueCountList before, const char *path) {
    for (size_t i = 0; i < before.count; i++) {
        if (strcmp(before.items[i].path, path) == 0) {
            return before.items[i].count;
        }
    }
    return 0;
}

static int64_t count_rescued(RescueCountList before, RescueCountList after, Arena *arena,
                             const char **fields) {
    int64_t total = 0;
    size_t field_count = 0;
    *fields = "";
    for (const RescueCount *rescue = after.items; rescue < after.items + after.count; rescue++) {
        int64_t count = rescue->count - rescued_before(before, rescue->path);
        total += count;
        if (count > 0 && field_count++ <= NAMED_RESCUES) {
            *fields = arena_format(arena, "%s%s%s", *fields, field_count > 1 ? ", " : "",
                                   field_count > NAMED_RESCUES
                                       ? "..."
                                       : text_excerpt(slice_of_string(rescue->path)).text);
        }
    }
    return total;
}

static const char *counted(Arena *arena, int64_t count, const char *noun) {
    return arena_format(arena, "%s %s%s", units_count_text(count).text, noun,
                        count == 1 ? "" : "s");
}

Status import_summary_print(const Invocation *call, const char *table, const ImportSummary *summary,
                            Error *error) {
    Arena *arena = call->arena;
    int64_t rows = summary->rows;
    int64_t rejects = summary->rejects;
    const char *fields = "";
    int64_t rescued =
        rows == 0 ? 0
                  : count_rescued(summary->before.rescues, summary->after.rescues, arena, &fields);
    if (call->format == OUTPUT_TABLE) {
        const char *line = arena_format(
            arena, "table %s: %s added, %s, %s\n", table, counted(arena, rows, "row"),
            counted(arena, rejects, "reject"), counted(arena, rescued, "rescued value"));
        if (terminal_write(slice_of_string(line), error) != STATUS_OK ||
            terminal_flush(error) != STATUS_OK) {
            return error->status;
        }
    } else {
        static const char *const COLUMNS[] = {"table", "rows", "rejects", "rescued_values"};
        Cell cells[] = {cell_string(table), cell_integer(rows), cell_integer(rejects),
                        cell_integer(rescued)};
        Printer *printer = printer_new(call->format, COLUMNS, COUNT_OF(COLUMNS));
        if (printer_finish(printer, printer_row(printer, cells, error), error) != STATUS_OK) {
            return error->status;
        }
    }
    int64_t others = summary->after.records - summary->before.records - rows - rejects;
    if (others > 0) {
        terminal_note("the table also took %s of its topic%s",
                      counted(arena, others, "other record"),
                      rescued > 0 ? ", whose rescued values are counted in" : "");
    }
    if (rescued > 0) {
        terminal_note("values that did not fit their column (%s) are kept in the column _rest",
                      fields);
    }
    if (rejects > 0 && rows == 0) {
        error_set(error, STATUS_INVALID, "table \"%s\" rejected every record", table);
        return error_hint(error, "see why with: varve rejects list %s", table);
    }
    if (rejects > 0) {
        terminal_note("see the rejects and their reasons with: varve rejects list %s", table);
    }
    return STATUS_OK;
}
