/* `plan --all-envs`: a row for each figure, and a column for each environment. */
#include "app/cli/plan_text.h"
#include "app/cli/printer.h"
#include "base/map.h"
#include "jobs/plan/wording.h"

/* One environment's view of the topic or table in hand. */
typedef struct {
    const Observation *observation;
    const TopicPlan *topic;
    const TablePlan *table;
    Arena *arena;
} View;

typedef struct {
    const char *label;
    const char *(*text)(const View *view);
} Figure;

static const char *kept(const View *view, UnitText text) {
    return arena_string(view->arena, text.text);
}

static const char *size_or(const View *view, int64_t size_bytes, const char *otherwise) {
    return size_bytes < 0 ? otherwise : kept(view, units_size_text(size_bytes));
}

static const char *stream_text(const View *view) {
    return view->observation->settings.uses_kafka ? "Kafka" : "embedded log";
}

static const char *basis_text(const View *view) {
    return plan_basis_text(view->observation);
}

static const char *change_text(const View *view, const Change *change, const char *unit) {
    if (change == NULL) {
        return view->observation->changes != NULL ? "none" : "unknown";
    }
    const char *kind = change->refusal != NULL ? "refused" : change_kind_names[change->kind];
    return change->deletion.records == 0
               ? kind
               : arena_format(view->arena, "%s, deletes %s", kind,
                              spoken_count(change->deletion.records, unit, view->arena));
}

static const char *topic_change_text(const View *view) {
    const ChangeSet *changes = view->observation->changes;
    const TopicChange *found =
        changes != NULL ? changes_find_topic(changes, view->topic->name) : NULL;
    return change_text(view, found != NULL ? &found->change : NULL, "record");
}

static const char *traffic_text(const View *view) {
    const Traffic *traffic = &view->topic->traffic;
    return traffic->source == FIGURES_UNKNOWN
               ? "unknown"
               : arena_format(view->arena, "%s/s %s", spoken_size(traffic->bytes_per_second).text,
                              figure_source_name(traffic->source));
}

static const char *copies_text(const View *view) {
    return arena_format(view->arena, "%d x %d", view->topic->input.partitions,
                        view->topic->input.replicas);
}

static const char *limits_text(const View *view) {
    const SizingInput *input = &view->topic->input;
    return arena_format(view->arena, "%s, %s",
                        input->retention_ms < 0
                            ? "any age"
                            : spoken_duration((double)input->retention_ms / 1000).text,
                        size_or(view, input->retention_bytes, "any size"));
}

static const char *retention_text(const View *view) {
    const Sizing *sizing = &view->topic->sizing;
    if (sizing->retention_seconds < 0) {
        return sizing->limited_by == LIMITED_BY_NOTHING ? "for ever" : "by bytes";
    }
    return arena_format(view->arena, "%s by %s", spoken_duration(sizing->retention_seconds).text,
                        limited_by_name(sizing->limited_by));
}

static const char *bound_text(const View *view) {
    return size_or(view, view->topic->sizing.max_bytes, "no bound");
}

static const char *table_change_text(const View *view) {
    const ChangeSet *changes = view->observation->changes;
    const TableChange *found =
        changes != NULL ? changes_find_table(changes, view->table->definition->name) : NULL;
    return change_text(view, found != NULL ? &found->change : NULL, "row");
}

static const char *keys_text(const View *view) {
    const TablePlan *table = view->table;
    return table->key_source == FIGURES_UNKNOWN
               ? "unknown"
               : arena_format(view->arena, "%s%s",
                              table->key_source == FIGURES_EXPECTED &&
                                      table->definition->index.count > 1
                                  ? "at least "
                                  : "",
                              spoken_number(table->keys_per_window).text);
}

static const char *key_rows_text(const View *view) {
    const TablePlan *table = view->table;
    return table->key_source == FIGURES_UNKNOWN
               ? "unknown"
               : arena_format(view->arena, "%s %s", spoken_number(table->rows_per_key).text,
                              figure_source_name(table->key_source));
}

static const char *parts_text(const View *view) {
    const TablePlan *table = view->table;
    return table->source == FIGURES_UNKNOWN
               ? kept(view, spoken_number(table->parts_per_day))
               : arena_format(view->arena, "%s -> %s", spoken_number(table->parts_per_day).text,
                              spoken_number(table->merged_parts_per_day).text);
}

static const char *growth_text(const View *view) {
    const TablePlan *table = view->table;
    return table->source == FIGURES_UNKNOWN
               ? "unknown"
               : arena_format(view->arena, "%s %s", spoken_size(table->bytes_per_day).text,
                              figure_source_name(table->source));
}

static const char *total_text(const View *view) {
    const Plan *plan = &view->observation->plan;
    return plan->unbounded_count > 0 ? "no bound" : kept(view, units_size_text(plan->max_bytes));
}

static const char *allotment_text(const View *view) {
    const Plan *plan = &view->observation->plan;
    int64_t allotment_bytes = plan->settings->allotment_bytes;
    return allotment_bytes == 0
               ? "none"
               : arena_format(view->arena, "%s (%.0f%%%s)", units_size_text(allotment_bytes).text,
                              100 * (double)plan->max_bytes / (double)allotment_bytes,
                              plan->max_bytes > allotment_bytes ? ", too much" : "");
}

static const Figure heading_figures[] = {
    {"stream", stream_text}, {"planned from", basis_text}, {0}};
static const Figure topic_figures[] = {{"change", topic_change_text},
                                       {"traffic", traffic_text},
                                       {"partitions x replicas", copies_text},
                                       {"budgeted", limits_text},
                                       {"actual retention", retention_text},
                                       {"disk at most", bound_text},
                                       {0}};
static const Figure table_figures[] = {
    {"change", table_change_text},   {"keys per window", keys_text},
    {"rows per key", key_rows_text}, {"parts a day -> merged", parts_text},
    {"growth a day", growth_text},   {0}};
static const Figure total_figures[] = {
    {"disk at most", total_text}, {"allotment", allotment_text}, {0}};

typedef struct {
    Observations observations;
    Printer *printer;
    Cell *cells;
    View *views; /* one with no observation has nothing to show */
    Arena *arena;
} Sheet;

static Status print_block(Sheet *sheet, const char *title, const Figure *figures, Error *error) {
    size_t count = sheet->observations.count;
    Status status = STATUS_OK;
    for (size_t line = 0; title != NULL && line < 2 && status == STATUS_OK; line++) {
        for (size_t i = 0; i <= count; i++) {
            sheet->cells[i] = cell_string(i == 0 && line == 1 ? title : "");
        }
        status = printer_row(sheet->printer, sheet->cells, error);
    }
    for (const Figure *figure = figures; figure->label != NULL && status == STATUS_OK; figure++) {
        sheet->cells[0] = cell_string(arena_format(sheet->arena, "  %s", figure->label));
        for (size_t i = 0; i < count; i++) {
            const View *view = &sheet->views[i];
            sheet->cells[i + 1] = cell_string(view->observation != NULL ? figure->text(view) : "-");
        }
        status = printer_row(sheet->printer, sheet->cells, error);
    }
    return status;
}

static Status print_whole(Sheet *sheet, const char *title, const Figure *figures, Error *error) {
    for (size_t i = 0; i < sheet->observations.count; i++) {
        sheet->views[i] = (View){&sheet->observations.items[i], .arena = sheet->arena};
    }
    return print_block(sheet, title, figures, error);
}

static Status print_topic(Sheet *sheet, const char *name, Error *error) {
    bool is_known = false;
    for (size_t i = 0; i < sheet->observations.count; i++) {
        const Observation *observation = &sheet->observations.items[i];
        const TopicPlan *topic = plan_find_topic(&observation->plan, name);
        bool is_shown = topic != NULL && topic->is_known;
        sheet->views[i] = (View){is_shown ? observation : NULL, topic, .arena = sheet->arena};
        is_known |= is_shown;
    }
    return is_known ? print_block(sheet, arena_format(sheet->arena, "topic %s", name),
                                  topic_figures, error)
                    : STATUS_OK;
}

static Status print_table(Sheet *sheet, const char *name, Error *error) {
    for (size_t i = 0; i < sheet->observations.count; i++) {
        const Observation *observation = &sheet->observations.items[i];
        sheet->views[i] = (View){0};
        for (size_t t = 0; t < observation->plan.table_count; t++) {
            const TablePlan *table = &observation->plan.tables[t];
            if (strcmp(table->definition->name, name) == 0) {
                sheet->views[i] = (View){observation, .table = table, .arena = sheet->arena};
            }
        }
    }
    return print_block(sheet, arena_format(sheet->arena, "table %s", name), table_figures, error);
}

/* Each topic, or each table, that any environment has. */
static Status print_each(Sheet *sheet, bool are_tables, Error *error) {
    Map seen = {0};
    Status status = STATUS_OK;
    for (size_t i = 0; i < sheet->observations.count; i++) {
        const Plan *plan = &sheet->observations.items[i].plan;
        size_t count = are_tables ? plan->table_count : plan->topic_count;
        for (size_t n = 0; n < count && status == STATUS_OK; n++) {
            const char *name = are_tables ? plan->tables[n].definition->name : plan->topics[n].name;
            if (map_get(&seen, slice_of_string(name)) == NULL) {
                map_put(&seen, slice_of_string(name), &seen);
                status = (are_tables ? print_table : print_topic)(sheet, name, error);
            }
        }
    }
    map_free(&seen);
    return status;
}

Status plan_comparison_print(Observations observations, Arena *arena, Error *error) {
    size_t count = observations.count;
    const char **names = arena_zeroed(arena, count + 1, sizeof *names);
    names[0] = "";
    for (size_t i = 0; i < count; i++) {
        names[i + 1] = observations.items[i].settings.environment;
    }
    Sheet sheet = {observations, printer_new(OUTPUT_TABLE, names, count + 1),
                   arena_zeroed(arena, count + 1, sizeof(Cell)),
                   arena_zeroed(arena, count, sizeof(View)), arena};
    bool is_printed = print_whole(&sheet, NULL, heading_figures, error) == STATUS_OK &&
                      print_each(&sheet, false, error) == STATUS_OK &&
                      print_each(&sheet, true, error) == STATUS_OK &&
                      print_whole(&sheet, "all topics", total_figures, error) == STATUS_OK;
    return printer_finish(sheet.printer, is_printed ? STATUS_OK : error->status, error);
}
