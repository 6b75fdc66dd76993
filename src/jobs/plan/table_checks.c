#include <math.h>

#include "base/buffer.h"
#include "jobs/plan/checks.h"
#include "jobs/plan/wording.h"

enum {
    /* Room for one window to fill, one flush to fail, and an archiver to come back. */
    SAFE_WINDOWS = 4,
    SMALL_PART_BYTES = 4000000,
    MAX_RESCUE_FINDINGS = 10,
};

static const char *longer_retention(const TopicPlan *topic, int64_t wanted_us, Arena *arena) {
    const SizingInput *input = &topic->input;
    int64_t wanted_bytes = sizing_bytes_for(input, (double)wanted_us / US_PER_SECOND);
    bool needs_time = input->retention_ms >= 0 && input->retention_ms < wanted_us / US_PER_MS;
    bool needs_bytes = input->retention_bytes >= 0 && input->bytes_per_second > 0 &&
                       input->retention_bytes < wanted_bytes;
    return arena_format(arena, "%s%s%s",
                        needs_time ? arena_format(arena, "\"retention.ms: %s\"",
                                                  units_duration_text(wanted_us).text)
                                   : "",
                        needs_time && needs_bytes ? " and " : "",
                        needs_bytes ? arena_format(arena, "\"retention.bytes: %s\"",
                                                   written_size(wanted_bytes).text)
                                    : "");
}

static void check_window(const Checker *checker, const Plan *plan, const TableDefinition *table) {
    const TopicPlan *topic = plan_find_topic(plan, table->topic);
    double kept = topic->sizing.retention_seconds;
    double window = (double)table->flush_window_us / US_PER_SECOND;
    if (kept < 0 || kept >= SAFE_WINDOWS * window) {
        return;
    }
    Arena *arena = checker->arena;
    const char *cause = topic->sizing.limited_by == LIMITED_BY_BYTES
                            ? arena_format(arena, " (its retention.bytes at %s)",
                                           spoken_rate(&topic->traffic, arena))
                            : "";
    const char *outcome = "a short outage of the archiver loses records";
    if (plan->habits.can_hold) {
        outcome = "only the table's hold keeps records until they are archived";
    } else if (kept <= window) {
        outcome = "records can be deleted before they are archived";
    }
    const char *fix = arena_format(
        arena, "set %s on topic \"%s\"",
        longer_retention(topic, SAFE_WINDOWS * table->flush_window_us, arena), topic->name);
    if (kept >= SAFE_WINDOWS) {
        fix = arena_format(arena, "%s, or \"aggregation.window-seconds: %.0f\" on the table", fix,
                           floor(kept / SAFE_WINDOWS));
    }
    checker_add(checker,
                (Risk){"retention-below-window",
                       kept <= window && !plan->habits.can_hold ? SEVERITY_ERROR : SEVERITY_WARNING,
                       .subject = table->name,
                       .message = arena_format(
                           arena,
                           "topic \"%s\" keeps records for %s%s, but table \"%s\" gathers them for "
                           "%s and wants %s: %s",
                           topic->name, spoken_duration(kept).text, cause, table->name,
                           spoken_duration(window).text,
                           spoken_duration(SAFE_WINDOWS * window).text, outcome),
                       .fix = fix});
}

static const char *coarsening_text(const CoarserIndex *coarser, Arena *arena) {
    const Attribute *attribute = coarser->attribute;
    if (attribute->type == ATTRIBUTE_HERETILE) {
        return arena_format(arena, "\"zoom: %d\" for %s", coarser->zoom, attribute->name);
    }
    if (attribute->type == ATTRIBUTE_TIMEWINDOW) {
        return arena_format(arena, "\"duration: %s\" for %s",
                            units_duration_text(coarser->duration_us).text, attribute->name);
    }
    return arena_format(arena, "an index without %s", attribute->name);
}

static void check_index(const Checker *checker, const TablePlan *table) {
    if (table->coarser.attribute == NULL) {
        return;
    }
    Arena *arena = checker->arena;
    const TableDefinition *definition = table->definition;
    checker_add(
        checker,
        (Risk){"index-too-fine", SEVERITY_WARNING, .subject = definition->name,
               .message = arena_format(
                   arena,
                   "table \"%s\" has %s rows to a key, and %s keys in each %s window (%s): with "
                   "fewer than %d, the index costs more than it saves",
                   definition->name, spoken_number(table->rows_per_key).text,
                   spoken_number(table->keys_per_window).text,
                   units_duration_text(definition->index.attributes[0].duration_us).text,
                   figure_source_name(table->key_source), FEW_ROWS_PER_KEY),
               .fix = arena_format(arena, "use %s, which gives %s rows to a key%s",
                                   coarsening_text(&table->coarser, arena),
                                   spoken_number(table->coarser.rows_per_key).text,
                                   table->is_live ? "; an index is fixed once its table exists, so "
                                                    "add a second table on the same topic"
                                                  : "")});
}

static void check_parts(const Checker *checker, const TablePlan *table) {
    const TableDefinition *definition = table->definition;
    bool is_target_small = definition->merge_target_bytes < SMALL_PART_BYTES;
    bool is_known = table->merged_parts_per_day > 0;
    double part_bytes = is_known ? table->bytes_per_day / table->merged_parts_per_day
                                 : (double)definition->merge_target_bytes;
    if (part_bytes >= SMALL_PART_BYTES) {
        return;
    }
    Arena *arena = checker->arena;
    const char *message =
        is_known
            ? arena_format(arena, "table \"%s\" is left with %s a day of %s after merging (%s)",
                           definition->name,
                           spoken_count((int64_t)table->merged_parts_per_day, "part", arena),
                           spoken_size(part_bytes).text, figure_source_name(table->source))
            : arena_format(arena, "table \"%s\" merges its parts to %s at most", definition->name,
                           spoken_size(part_bytes).text);
    checker_add(checker,
                (Risk){"small-files", SEVERITY_WARNING, .subject = definition->name,
                       .message = arena_format(arena,
                                               "%s: under %s, opening the files costs a query more "
                                               "than reading them",
                                               message, units_size_text(SMALL_PART_BYTES).text),
                       .fix = is_target_small || table->merged_parts_per_day > 1
                                  ? "set \"merge_target: 256MiB\""
                                  : "a part never spans two days: send sparse events of several "
                                    "kinds to one topic and table, or set a ttl so that few parts "
                                    "gather"});
}

static const char *shell_word(const char *text, Arena *arena) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.=-";
    if (text[strspn(text, plain)] == '\0') {
        return text;
    }
    Buffer quoted = {0};
    for (; *text != '\0'; text++) {
        if (*text == '\'') {
            buffer_append_string(&quoted, "'\\'");
        }
        buffer_append_byte(&quoted, (uint8_t)*text);
    }
    const char *word = arena_format(arena, "'%s'", buffer_string(&quoted));
    buffer_free(&quoted);
    return word;
}

static const char *rescue_fix(const Checker *checker, const Plan *plan,
                              const TableDefinition *table, const RescuedField *field) {
    Arena *arena = checker->arena;
    const char *wider = field->better_type;
    if (wider == NULL) {
        return "no other type would take them: have the producer send the field once, in one shape "
               "and under a plain name of its own, or read it with json_extract(_rest, ...)";
    }
    bool is_in_file = settings_find_table(plan->settings, table->name) != NULL;
    const char *first = "";
    for (size_t i = 0; is_in_file && i < table->column_count; i++) {
        if (strcmp(table->columns[i].path, field->path) == 0) {
            first = arena_format(arena, "declare it as %s under \"columns\", then ", wider);
        }
    }
    const char *environment = checker->environment;
    return arena_format(arena, "%srun: varve table alter %s --retype %s%s%s", first, table->name,
                        shell_word(arena_format(arena, "%s=%s", field->path, wider), arena),
                        environment != NULL ? " --env " : "",
                        environment != NULL ? environment : "");
}

/* Undeclared fields under `infer: false` are in _rest by choice, and an attribute's originals are
 * there beside a column that has them too. */
static bool is_rescued_by_design(const TableDefinition *table, const RescuedField *field) {
    for (size_t i = 0; i < table->index.count; i++) {
        if (strcmp(table->index.attributes[i].name, field->path) == 0) {
            return true;
        }
    }
    return field->column_type == NULL && !table->infer;
}

static void check_rescues(const Checker *checker, const Plan *plan, const TablePlan *table) {
    const TableDefinition *definition = table->definition;
    Arena *arena = checker->arena;
    size_t found = 0;
    for (size_t i = 0; i < table->rescue_count && found < MAX_RESCUE_FINDINGS; i++) {
        const RescuedField *field = &table->rescues[i];
        if (is_rescued_by_design(definition, field)) {
            continue;
        }
        found++;
        const char *reason = field->column_type == NULL
                                 ? "it has no column"
                                 : arena_format(arena, "its column is a %s", field->column_type);
        checker_add(checker,
                    (Risk){"values-rescued", SEVERITY_WARNING, .subject = definition->name,
                           .message = arena_format(
                               arena, "table \"%s\" has put %s of \"%s\" in _rest, since %s",
                               definition->name, spoken_count(field->count, "value", arena),
                               field->path, reason),
                           .fix = rescue_fix(checker, plan, definition, field)});
    }
}

void check_table(const Checker *checker, const Plan *plan, const TablePlan *table) {
    check_window(checker, plan, table->definition);
    check_index(checker, table);
    check_parts(checker, table);
    check_rescues(checker, plan, table);
}
