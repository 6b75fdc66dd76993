#include "app/service/plan_rows.h"

#include <math.h>

#include "jobs/plan/change_json.h"

#define SIZING_NAMES                                                                               \
    "max_bytes", "retention_seconds", "limited_by", "oldest_seconds", "full_bytes",                \
        "bytes_for_hours", "budgeted_seconds", "retention_bytes", "partitions", "replicas"
#define CHANGE_NAMES "action", "differences", "would_delete", "notes", "refusal"

static const char *const sizing_names[] = {SIZING_NAMES};
enum { CHANGE_CELLS = COUNT_OF(((const char *[]){CHANGE_NAMES})) };
static const char *const plan_names[] = {
    "topic",        SIZING_NAMES,  CHANGE_NAMES,      "traffic",         "bytes_per_second",
    "record_bytes", "consumers",   "bytes",           "holders",         "held_bytes",
    "managed",      "environment", "total_max_bytes", "allotment_bytes", "tables"};
static const char *const risk_names[] = {"code",    "severity", "subject",
                                         "message", "fix",      "environment"};

const Columns plan_columns = {plan_names, COUNT_OF(plan_names)};
const Columns risk_columns = {risk_names, COUNT_OF(risk_names)};

/* To a thousandth, and whole where it is. Null for a negative one. */
static Cell figure_cell(double value) {
    if (value < 0) {
        return cell_null();
    }
    value = round(value * 1000) / 1000;
    return value == floor(value) && value < 0x1p53 ? cell_integer((int64_t)value)
                                                   : cell_double(value);
}

/* 0 stands for unknown. */
static Cell estimate_cell(double value) {
    return value <= 0 ? cell_null() : figure_cell(value >= 100 ? round(value) : value);
}

static Cell size_cell(int64_t size_bytes) {
    return size_bytes < 0 ? cell_null() : cell_size(size_bytes);
}

static Cell finish_json(Buffer *json, Arena *arena) {
    Cell cell = cell_json(slice_of_string(arena_copy(arena, buffer_slice(json))));
    buffer_free(json);
    return cell;
}

static void append_object(Buffer *json, const char *const *names, const Cell *cells, size_t count) {
    for (size_t i = 0; i < count; i++) {
        buffer_append_byte(json, i == 0 ? '{' : ',');
        cell_append_json(json, names[i], cells[i]);
    }
    buffer_append_byte(json, '}');
}

static void fill_sizing(Cell *cells, const SizingInput *input, const Sizing *sizing) {
    const Cell own[COUNT_OF(sizing_names)] = {
        size_cell(sizing->max_bytes),
        figure_cell(sizing->retention_seconds),
        cell_string(limited_by_name(sizing->limited_by)),
        figure_cell(sizing->oldest_seconds),
        size_cell(sizing->full_bytes),
        size_cell(sizing->bytes_for_time),
        figure_cell((double)input->retention_ms / 1000),
        size_cell(input->retention_bytes),
        cell_integer(input->partitions),
        cell_integer(input->replicas),
    };
    memcpy(cells, own, sizeof own);
}

static Cell change_cell(void (*append)(Buffer *out, const Change *change), const Change *change,
                        Arena *arena) {
    Buffer json = {0};
    append(&json, change);
    return finish_json(&json, arena);
}

/* `cells` come as nulls. What the file does not name has no change. */
static void fill_change(Cell *cells, const ChangeSet *changes, const Change *change, Arena *arena) {
    if (changes == NULL) {
        return;
    }
    const Change none = {.kind = CHANGE_NONE};
    change = change != NULL ? change : &none;
    const Cell own[CHANGE_CELLS] = {
        cell_string(change_kind_names[change->kind]),
        change_cell(differences_append_json, change, arena),
        change_cell(deletion_append_json, change, arena),
        change_cell(notes_append_json, change, arena),
        cell_string(change->refusal != NULL ? change->refusal->message : NULL)};
    memcpy(cells, own, sizeof own);
}

static void append_table(Buffer *json, const TablePlan *table, const ChangeSet *changes,
                         Arena *arena) {
    static const char *const names[] = {"table",         "traffic",         "rows_per_day",
                                        "bytes_per_day", "parts_per_day",   "merged_parts_per_day",
                                        "keys",          "keys_per_window", "rows_per_key",
                                        "bytes",         CHANGE_NAMES};
    Cell cells[COUNT_OF(names)] = {cell_string(table->definition->name),
                                   cell_string(figure_source_name(table->source)),
                                   estimate_cell(table->rows_per_day),
                                   estimate_cell(table->bytes_per_day),
                                   estimate_cell(table->parts_per_day),
                                   estimate_cell(table->merged_parts_per_day),
                                   cell_string(figure_source_name(table->key_source)),
                                   estimate_cell(table->keys_per_window),
                                   estimate_cell(table->rows_per_key),
                                   table->is_live ? cell_size(table->size_bytes) : cell_null()};
    const TableChange *change =
        changes != NULL ? changes_find_table(changes, table->definition->name) : NULL;
    fill_change(cells + COUNT_OF(names) - CHANGE_CELLS, changes,
                change != NULL ? &change->change : NULL, arena);
    append_object(json, names, cells, COUNT_OF(names));
}

static Cell tables_cell(const Plan *plan, const char *topic, const ChangeSet *changes,
                        Arena *arena) {
    Buffer json = {0};
    buffer_append_byte(&json, '[');
    for (size_t i = 0; i < plan->table_count; i++) {
        if (strcmp(plan->tables[i].definition->topic, topic) == 0) {
            buffer_append_string(&json, json.size > 1 ? "," : "");
            append_table(&json, &plan->tables[i], changes, arena);
        }
    }
    buffer_append_byte(&json, ']');
    return finish_json(&json, arena);
}

static Status put_topic(const Plan *plan, const TopicPlan *topic, const ChangeSet *changes,
                        RowSink sink, Arena *arena, Error *error) {
    const Settings *settings = plan->settings;
    const Cell rest[] = {
        cell_string(figure_source_name(topic->traffic.source)),
        estimate_cell(topic->traffic.bytes_per_second),
        estimate_cell(topic->traffic.record_bytes),
        estimate_cell(topic->consumers),
        topic->is_live ? cell_size(topic->size_bytes) : cell_null(),
        cell_string(topic->holders),
        topic->is_live ? cell_size(topic->held_bytes) : cell_null(),
        cell_bool(topic->is_managed),
        cell_string(settings->environment),
        cell_size(plan->max_bytes),
        settings->allotment_bytes > 0 ? cell_size(settings->allotment_bytes) : cell_null(),
        tables_cell(plan, topic->name, changes, arena),
    };
    _Static_assert(1 + COUNT_OF(sizing_names) + CHANGE_CELLS + COUNT_OF(rest) ==
                       COUNT_OF(plan_names),
                   "a cell for each column");
    Cell cells[COUNT_OF(plan_names)] = {cell_string(topic->name)};
    const TopicChange *change = changes != NULL ? changes_find_topic(changes, topic->name) : NULL;
    fill_sizing(cells + 1, &topic->input, &topic->sizing);
    fill_change(cells + 1 + COUNT_OF(sizing_names), changes,
                change != NULL ? &change->change : NULL, arena);
    memcpy(cells + COUNT_OF(cells) - COUNT_OF(rest), rest, sizeof rest);
    return row_sink_put(sink, cells, error);
}

Status plan_rows_put(const Plan *plan, const ChangeSet *changes, RowSink sink, Error *error) {
    Status status = STATUS_OK;
    for (size_t i = 0; i < plan->topic_count && status == STATUS_OK; i++) {
        Arena scratch = {0};
        status = put_topic(plan, &plan->topics[i], changes, sink, &scratch, error);
        arena_free(&scratch);
    }
    return status;
}

Status risk_rows_put(const Findings *findings, RowSink sink, Error *error) {
    Status status = STATUS_OK;
    for (size_t i = 0; i < findings->count && status == STATUS_OK; i++) {
        const Risk *risk = &findings->items[i];
        Cell cells[COUNT_OF(risk_names)] = {
            cell_string(risk->code),    cell_string(severity_name(risk->severity)),
            cell_string(risk->subject), cell_string(risk->message),
            cell_string(risk->fix),     cell_string(risk->environment)};
        status = row_sink_put(sink, cells, error);
    }
    return status;
}

Report what_if_report(const SizingInput *input, double span_seconds, size_t point_count,
                      Arena *arena) {
    static const char *const names[] = {"seconds", "bytes", "oldest_seconds"};
    Report report = {.page.arena = arena};
    Sizing sizing = sizing_compute(input);
    Cell facts[COUNT_OF(sizing_names)];
    fill_sizing(facts, input, &sizing);
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        page_add_fact(&report.page, sizing_names[i], facts[i]);
    }
    Section curve = {
        .name = "curve", .title = "Over time", .columns = names, .column_count = COUNT_OF(names)};
    SizingPoint *points = arena_zeroed(arena, point_count, sizeof *points);
    sizing_curve(input, span_seconds, points, point_count);
    for (size_t i = 0; i < point_count; i++) {
        section_add_row(&curve,
                        (Cell[]){figure_cell(points[i].seconds), cell_size(points[i].size_bytes),
                                 figure_cell(points[i].oldest_seconds)},
                        arena);
    }
    report_add_section(&report, curve);
    return report;
}
