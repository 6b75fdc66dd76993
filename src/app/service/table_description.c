#include "app/service/table_description.h"

#include "base/units.h"
#include "table/catalog/life_cycle.h"

/* 0 stands for none. */
static Cell duration_cell(int64_t duration_us, Arena *arena) {
    return duration_us == 0
               ? cell_null()
               : cell_string(arena_string(arena, units_duration_text(duration_us).text));
}

static Cell uuid_cell(Uuid uuid, Arena *arena) {
    return cell_string(arena_string(arena, uuid_text(uuid).text));
}

static void add_table_facts(Page *page, const Table *table, const TableTotals *totals) {
    const TableDefinition *definition = &table->definition;
    int64_t window_us = definition->flush_window_us;
    page_add_fact(page, "project", cell_string(definition->project));
    page_add_fact(page, "table", cell_string(definition->name));
    page_add_fact(page, "uuid", uuid_cell(table->uuid, page->arena));
    page_add_fact(page, "created", cell_instant(table->created_us));
    page_add_fact(page, "topic", cell_string(definition->topic));
    page_add_fact(page, "format", cell_string(record_format_names[definition->format]));
    page_add_fact(
        page, "start",
        definition->start == TABLE_START_AT_TIME
            ? cell_instant(definition->start_us)
            : cell_string(definition->start == TABLE_START_LATEST ? "latest" : "earliest"));
    page_add_fact(page, "aggregation.window-seconds",
                  window_us % US_PER_SECOND == 0 ? cell_integer(window_us / US_PER_SECOND)
                                                 : cell_double((double)window_us / US_PER_SECOND));
    page_add_fact(page, "infer", cell_bool(definition->infer));
    page_add_fact(page, "keep_raw", cell_bool(definition->keep_raw));
    page_add_fact(page, "ttl", duration_cell(definition->ttl_us, page->arena));
    page_add_fact(page, "merge_target", cell_size(definition->merge_target_bytes));
    page_add_fact(page, "rows", cell_integer(totals->row_count));
    page_add_fact(page, "parts", cell_integer(totals->part_count));
    page_add_fact(page, "bytes", cell_size((int64_t)totals->size_bytes));
}

static Section index_section(const TableIndex *index, Arena *arena) {
    static const char *const columns[] = {"name",       "type", "field", "duration",
                                          "format",     "unit", "zone",  "max_past",
                                          "max_future", "zoom", "lat",   "lon"};
    Section section = {
        .name = "index", .title = "Index", .columns = columns, .column_count = COUNT_OF(columns)};
    for (const Attribute *each = index->attributes; each < index->attributes + index->count;
         each++) {
        const TimeSpelling *spelling = &each->spelling;
        Cell cells[] = {cell_string(each->name),
                        cell_string(attribute_type_names[each->type]),
                        cell_string(each->field),
                        duration_cell(each->duration_us, arena),
                        cell_string(spelling->format),
                        cell_string(spelling->unit == TIME_UNIT_BY_MAGNITUDE
                                        ? NULL
                                        : time_unit_names[spelling->unit]),
                        cell_string(spelling->zone),
                        duration_cell(each->max_past_us, arena),
                        duration_cell(each->max_future_us, arena),
                        each->type == ATTRIBUTE_HERETILE ? cell_integer(each->zoom) : cell_null(),
                        cell_string(each->lat),
                        cell_string(each->lon)};
        section_add_row(&section, cells, arena);
    }
    return section;
}

static Section column_section(const Schema *schema, Arena *arena) {
    static const char *const columns[] = {"name", "type", "field_id"};
    Section section = {.name = "columns",
                       .title = "Columns",
                       .columns = columns,
                       .column_count = COUNT_OF(columns)};
    for (size_t i = 0; i < schema->count; i++) {
        const Field *field = &schema->fields[i];
        section_add_row(&section,
                        (Cell[]){cell_string(arena_string(arena, field->path)),
                                 cell_string(column_type_name(field->type)),
                                 cell_integer(field->id)},
                        arena);
    }
    return section;
}

static Section rule_section(const TableDefinition *definition, Arena *arena) {
    static const char *const columns[] = {"when", "reason"};
    Section section = {.name = "reject",
                       .title = "Reject rules",
                       .columns = columns,
                       .column_count = COUNT_OF(columns)};
    for (size_t i = 0; i < definition->reject_rule_count; i++) {
        const RejectRule *rule = &definition->reject_rules[i];
        section_add_row(&section, (Cell[]){cell_string(rule->when), cell_string(rule->reason)},
                        arena);
    }
    return section;
}

static Section rescue_section(RescueCountList rescues, Arena *arena) {
    static const char *const columns[] = {"field", "count"};
    Section section = {.name = "rescued",
                       .title = "Values kept in _rest",
                       .columns = columns,
                       .column_count = COUNT_OF(columns)};
    for (size_t i = 0; i < rescues.count; i++) {
        section_add_row(
            &section,
            (Cell[]){cell_string(rescues.items[i].path), cell_integer(rescues.items[i].count)},
            arena);
    }
    return section;
}

static Section ledger_section(LedgerSpanList spans, Arena *arena) {
    static const char *const columns[] = {"partition",   "kind",        "first_offset",
                                          "next_offset", "archived",    "rejected",
                                          "tombstones",  "undelivered", "incarnation"};
    static const char *const kinds[] = {
        [LEDGER_READ] = "read", [LEDGER_BEFORE_START] = "before_start", [LEDGER_LOST] = "lost"};
    Section section = {
        .name = "ledger", .title = "Ledger", .columns = columns, .column_count = COUNT_OF(columns)};
    for (size_t i = 0; i < spans.count; i++) {
        const LedgerSpan *span = &spans.items[i];
        Cell cells[] = {cell_integer(span->partition),      cell_string(kinds[span->kind]),
                        cell_integer(span->first_offset),   cell_integer(span->next_offset),
                        cell_integer(span->archived),       cell_integer(span->rejected),
                        cell_integer(span->tombstones),     cell_integer(span->undelivered),
                        uuid_cell(span->incarnation, arena)};
        section_add_row(&section, cells, arena);
    }
    return section;
}

static Section outcome_section(LedgerOutcomeList outcomes, Arena *arena) {
    static const char *const columns[] = {"partition", "replayed",        "expired",    "deleted",
                                          "lost_rows", "rejects_removed", "incarnation"};
    Section section = {.name = "outcomes",
                       .title = "Since then",
                       .columns = columns,
                       .column_count = COUNT_OF(columns)};
    for (size_t i = 0; i < outcomes.count; i++) {
        const LedgerOutcome *each = &outcomes.items[i];
        Cell cells[] = {cell_integer(each->partition),      cell_integer(each->replayed),
                        cell_integer(each->expired),        cell_integer(each->deleted),
                        cell_integer(each->lost_rows),      cell_integer(each->rejects_removed),
                        uuid_cell(each->incarnation, arena)};
        section_add_row(&section, cells, arena);
    }
    return section;
}

Status table_describe(Catalog *catalog, const Table *table, Arena *arena, Report *report,
                      Error *error) {
    TableTotals totals;
    RescueCountList rescues;
    LedgerSpanList spans;
    LedgerOutcomeList outcomes;
    Schema schema = {0};
    if (catalog_load_totals(catalog, table->id, &totals, error) != STATUS_OK ||
        catalog_load_rescues(catalog, table->id, arena, &rescues, error) != STATUS_OK ||
        catalog_load_ledger(catalog, table->id, arena, &spans, error) != STATUS_OK ||
        catalog_load_outcomes(catalog, table->id, arena, &outcomes, error) != STATUS_OK ||
        catalog_load_schema(catalog, table->id, &schema, error) != STATUS_OK) {
        schema_free(&schema);
        return error->status;
    }
    *report = (Report){.page.arena = arena};
    add_table_facts(&report->page, table, &totals);
    report_add_section(report, index_section(&table->definition.index, arena));
    report_add_section(report, column_section(&schema, arena));
    report_add_section(report, rule_section(&table->definition, arena));
    report_add_section(report, rescue_section(rescues, arena));
    report_add_section(report, ledger_section(spans, arena));
    report_add_section(report, outcome_section(outcomes, arena));
    schema_free(&schema);
    return STATUS_OK;
}
