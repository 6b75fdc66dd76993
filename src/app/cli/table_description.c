#include "app/cli/table_description.h"

#include "app/cli/cell_text.h"
#include "app/cli/terminal.h"
#include "base/units.h"

/* A list in the description: a titled table for people, and otherwise a JSON array. */
typedef struct {
    const char *name;
    const char *title;
    const char *const *columns;
    size_t column_count;
    Cell *cells;
    size_t cell_count;
    size_t capacity;
} Section;

enum { MAX_FACTS = 24 };

typedef struct {
    Arena *arena;
    const char *fact_names[MAX_FACTS];
    Cell facts[MAX_FACTS];
    size_t fact_count;
} Description;

static void add_fact(Description *description, const char *name, Cell value) {
    ASSERT(description->fact_count < MAX_FACTS);
    description->fact_names[description->fact_count] = name;
    description->facts[description->fact_count++] = value;
}

static void add_row(Section *section, const Cell *cells, Arena *arena) {
    section->cells = arena_grow(arena, section->cells, &section->capacity,
                                section->cell_count + section->column_count, sizeof *cells);
    memcpy(section->cells + section->cell_count, cells, section->column_count * sizeof *cells);
    section->cell_count += section->column_count;
}

/* 0 stands for none. */
static Cell duration_cell(int64_t duration_us, Arena *arena) {
    return duration_us == 0
               ? cell_null()
               : cell_string(arena_string(arena, units_duration_text(duration_us).text));
}

static Cell uuid_cell(Uuid uuid, Arena *arena) {
    return cell_string(arena_string(arena, uuid_text(uuid).text));
}

static void add_table_facts(Description *description, const Table *table,
                            const TableTotals *totals) {
    const TableDefinition *definition = &table->definition;
    int64_t window_us = definition->flush_window_us;
    add_fact(description, "project", cell_string(definition->project));
    add_fact(description, "table", cell_string(definition->name));
    add_fact(description, "uuid", uuid_cell(table->uuid, description->arena));
    add_fact(description, "created", cell_instant(table->created_us));
    add_fact(description, "topic", cell_string(definition->topic));
    add_fact(description, "format", cell_string(record_format_names[definition->format]));
    add_fact(description, "start",
             definition->start == TABLE_START_AT_TIME
                 ? cell_instant(definition->start_us)
                 : cell_string(definition->start == TABLE_START_LATEST ? "latest" : "earliest"));
    add_fact(description, "aggregation.window-seconds",
             window_us % US_PER_SECOND == 0 ? cell_integer(window_us / US_PER_SECOND)
                                            : cell_double((double)window_us / US_PER_SECOND));
    add_fact(description, "infer", cell_bool(definition->infer));
    add_fact(description, "keep_raw", cell_bool(definition->keep_raw));
    add_fact(description, "rows", cell_integer(totals->row_count));
    add_fact(description, "parts", cell_integer(totals->part_count));
    add_fact(description, "bytes", cell_size((int64_t)totals->size_bytes));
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
        add_row(&section, cells, arena);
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
        add_row(&section,
                (Cell[]){cell_string(field->path), cell_string(column_type_name(field->type)),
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
        add_row(&section, (Cell[]){cell_string(rule->when), cell_string(rule->reason)}, arena);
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
        add_row(&section,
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
        add_row(&section, cells, arena);
    }
    return section;
}

/* Nulls are left out. */
static Cell section_json(const Section *section, Arena *arena) {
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

static Status print_page(const Description *description, const Section *sections,
                         size_t section_count, Error *error) {
    Buffer text = {0};
    for (size_t i = 0; i < description->fact_count; i++) {
        buffer_append_format(&text, "%-28s", description->fact_names[i]);
        cell_append_table(&text, description->facts[i]);
        buffer_append_byte(&text, '\n');
    }
    Status status = terminal_write(buffer_slice(&text), error);
    buffer_free(&text);
    for (size_t i = 0; i < section_count && status == STATUS_OK; i++) {
        if (sections[i].cell_count > 0) {
            status = print_section(&sections[i], description->arena, error);
        }
    }
    return status;
}

static Status print_row(Description *description, OutputFormat format, const Section *sections,
                        size_t section_count, Error *error) {
    for (size_t i = 0; i < section_count; i++) {
        add_fact(description, sections[i].name, section_json(&sections[i], description->arena));
    }
    Printer *printer = printer_new(format, description->fact_names, description->fact_count);
    return printer_finish(printer, printer_row(printer, description->facts, error), error);
}

Status table_description_print(const Invocation *call, Catalog *catalog, const Table *table,
                               Error *error) {
    Arena *arena = call->arena;
    TableTotals totals;
    RescueCountList rescues;
    LedgerSpanList spans;
    Schema schema = {0};
    if (catalog_load_totals(catalog, table->id, &totals, error) != STATUS_OK ||
        catalog_load_rescues(catalog, table->id, arena, &rescues, error) != STATUS_OK ||
        catalog_load_ledger(catalog, table->id, arena, &spans, error) != STATUS_OK ||
        catalog_load_schema(catalog, table->id, &schema, error) != STATUS_OK) {
        schema_free(&schema);
        return error->status;
    }
    Description description = {.arena = arena};
    add_table_facts(&description, table, &totals);
    Section sections[] = {index_section(&table->definition.index, arena),
                          column_section(&schema, arena), rule_section(&table->definition, arena),
                          rescue_section(rescues, arena), ledger_section(spans, arena)};
    Status status =
        call->format == OUTPUT_TABLE
            ? print_page(&description, sections, COUNT_OF(sections), error)
            : print_row(&description, call->format, sections, COUNT_OF(sections), error);
    schema_free(&schema);
    return status;
}
