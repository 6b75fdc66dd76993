#include "app/cli/plan_text.h"

#include <stdarg.h>
#include <stdio.h>

#include "app/cli/paragraph.h"
#include "jobs/plan/wording.h"

enum { TEXT_COLUMN = 13 };

typedef struct {
    Buffer *out;
    Arena *arena;
    const char *label; /* for the next line only */
} Writer;

PRINTF_LIKE(2) static void say(Writer *writer, const char *format, ...) {
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    paragraph_append(writer->out, arena_format(writer->arena, "  %s", writer->label), TEXT_COLUMN,
                     text);
    writer->label = "";
}

static void say_deletion(Writer *writer, const Deletion *deletion, const char *unit) {
    if (deletion->records == 0 && deletion->held_records == 0) {
        return;
    }
    writer->label = "deletes";
    if (deletion->records > 0) {
        say(writer, "%s: %s", strcmp(unit, "rows") == 0 ? "at the next merge" : "now",
            deletion_text(deletion, unit, writer->arena));
    }
    if (deletion->held_records > 0) {
        say(writer, "once its hold moves on: %s %s (%s)",
            units_count_text(deletion->held_records).text, unit,
            units_size_text(deletion->held_bytes).text);
    }
    for (size_t i = 0; i < deletion->unread_count; i++) {
        const UnreadLoss *loss = &deletion->unread[i];
        say(writer, "%s %s has not read %s%s of them", loss->kind, loss->name,
            deletion->is_upper_bound ? "up to " : "", units_count_text(loss->records).text);
    }
}

static void say_change(Writer *writer, const char *kind, const char *name, const Change *change,
                       const char *unit) {
    static const char *const verdicts[] = {[CHANGE_NONE] = ": no change",
                                           [CHANGE_CREATE] = ": to be created",
                                           [CHANGE_ALTER] = ": to be changed",
                                           [CHANGE_LEAVE] = ": left as it is"};
    buffer_append_format(writer->out, "\n%s %s%s\n", kind, name,
                         change != NULL ? verdicts[change->kind] : "");
    if (change == NULL) {
        return;
    }
    writer->label = change->kind == CHANGE_CREATE ? "with" : "change";
    for (size_t i = 0; i < change->differences.count; i++) {
        say(writer, "%s", difference_text(&change->differences.items[i], writer->arena));
    }
    say_deletion(writer, &change->deletion, unit);
    for (size_t i = 0; i < change->note_count; i++) {
        writer->label = "note";
        say(writer, "%s", change->notes[i]);
    }
    if (change->refusal != NULL) {
        writer->label = "refused";
        say(writer, "%s", change->refusal->message);
        if (change->refusal->hint[0] != '\0') {
            say(writer, "%s", change->refusal->hint);
        }
    }
}

static void say_traffic(Writer *writer, const TopicPlan *topic) {
    const Traffic *traffic = &topic->traffic;
    writer->label = "traffic";
    if (traffic->source == FIGURES_UNKNOWN) {
        say(writer, "unknown: there is none to measure, and no \"expect: {rate: ...}\"");
        return;
    }
    Arena *arena = writer->arena;
    const char *records =
        traffic->record_bytes > 0
            ? arena_format(arena, " in records of %s", spoken_size(traffic->record_bytes).text)
            : "";
    const char *source = traffic->source == FIGURES_EXPECTED
                             ? "expected"
                             : arena_format(arena, "measured over the last %s",
                                            spoken_duration(traffic->measured_seconds).text);
    int64_t expected = topic->definition != NULL ? topic->definition->expect.bytes_per_second : 0;
    if (traffic->source == FIGURES_MEASURED && expected > 0) {
        source = arena_format(arena, "%s (the file expects %s/s)", source,
                              units_size_text(expected).text);
    }
    say(writer, "%s/s%s, %s", spoken_size(traffic->bytes_per_second).text, records, source);
    if (traffic_may_be_burst(traffic)) {
        say(writer, "that is short enough to be a burst, which would inflate the figures below");
    }
    if (traffic->busiest_share * topic->input.partitions > 1.25) {
        say(writer, "one partition takes %.0f%% of it, and so keeps records the shortest time",
            100 * traffic->busiest_share);
    }
}

static void say_bound(Writer *writer, const TopicPlan *topic) {
    const SizingInput *input = &topic->input;
    const Sizing *sizing = &topic->sizing;
    const LogHabits *habits = &input->habits;
    Arena *arena = writer->arena;
    UnitText delay = spoken_duration(
        ((double)habits->check_interval_ms + (double)habits->delete_delay_ms) / 1000);
    const char *late = sizing->late_bytes == 0
                           ? ""
                           : arena_format(arena, " + %s that arrive in the %s until deletion",
                                          units_size_text(sizing->late_bytes).text, delay.text);
    say(writer, "at most %s%s", units_size_text(sizing->max_bytes).text,
        sizing->lacks_late_bytes
            ? arena_format(arena, ", plus what arrives in the %s that Kafka may take to delete",
                           delay.text)
            : "");
    say(writer, "= %s x %s x (%s limit + %s segment%s + %s indexes)",
        spoken_count(input->partitions, "partition", arena),
        spoken_count(input->replicas, "replica", arena),
        units_size_text(input->retention_bytes).text, units_size_text(sizing->segment_bytes).text,
        late, units_size_text(sizing->index_bytes).text);
    if (input->segment_bytes > 0 && sizing->segment_bytes > input->segment_bytes * 11 / 10) {
        say(writer,
            "one batch can make a segment that large; \"max.message.bytes: %lld\" would keep it to "
            "segment.bytes",
            (long long)input->segment_bytes);
    }
}

static void say_disk(Writer *writer, const TopicPlan *topic, int64_t deleted_bytes) {
    const Sizing *sizing = &topic->sizing;
    writer->label = "disk";
    if (sizing->max_bytes != SIZING_NONE) {
        say_bound(writer, topic);
    } else {
        say(writer, "no bound: %s",
            topic->only_compacts ? "it is only compacted" : "it has no retention.bytes");
    }
    if (sizing->full_bytes != SIZING_NONE && sizing->limited_by == LIMITED_BY_TIME) {
        say(writer, "%s once it is full, at this rate", units_size_text(sizing->full_bytes).text);
    }
    if (topic->is_live) {
        double replicas = topic->input.replicas;
        int64_t staying_bytes = topic->size_bytes - topic->held_bytes - deleted_bytes;
        bool is_above = sizing->max_bytes != SIZING_NONE &&
                        (double)staying_bytes * replicas > (double)sizing->max_bytes;
        say(writer, "%s now%s", spoken_size((double)topic->size_bytes * replicas).text,
            is_above ? "; the bound holds once what was written under the earlier limits has gone"
                     : "");
    }
    if (topic->holders == NULL) {
        return;
    }
    writer->label = "hold";
    if (topic->held_bytes > 0) {
        say(writer, "%s is past its limits now, and kept only by a hold",
            units_size_text(topic->held_bytes).text);
    }
    say(writer, "records stay beyond the limits while unread by %s: %s", topic->holders,
        topic->hold_bytes < 0 ? "until the disk runs low"
                              : arena_format(writer->arena, "up to %s more for each partition",
                                             units_size_text(topic->hold_bytes).text));
}

static void say_retention(Writer *writer, const TopicPlan *topic) {
    const Sizing *sizing = &topic->sizing;
    const SizingInput *input = &topic->input;
    UnitText budget = spoken_duration((double)input->retention_ms / 1000);
    writer->label = "retention";
    if (sizing->retention_seconds < 0) {
        say(writer, sizing->limited_by == LIMITED_BY_NOTHING
                        ? "for ever"
                        : "limited by bytes alone, so it depends on the rate");
        return;
    }
    const char *detail = "";
    if (sizing->limited_by == LIMITED_BY_BYTES && input->retention_ms >= 0) {
        detail = arena_format(writer->arena, ", against %s %s", budget.text,
                              topic->has_chosen_time ? "budgeted" : "by default");
    } else if (input->retention_bytes >= 0 && input->bytes_per_second <= 0) {
        detail = ", unless the bytes fill sooner";
    }
    say(writer, "%s, limited by %s%s", spoken_duration(sizing->retention_seconds).text,
        limited_by_name(sizing->limited_by), detail);
    UnitText least = spoken_duration(sizing->retention_seconds);
    UnitText most = spoken_duration(sizing->oldest_seconds);
    bool is_range = strcmp(least.text, most.text) != 0;
    say(writer, "once it is full, the oldest record is %s%s%s old", least.text,
        is_range ? " to " : "", is_range ? most.text : "");
    if (sizing->bytes_for_time != SIZING_NONE) {
        UnitText needed = written_size(sizing->bytes_for_time);
        if (sizing->limited_by == LIMITED_BY_BYTES) {
            say(writer, "to keep %s, set \"retention.bytes: %s\"", budget.text, needed.text);
        } else {
            say(writer, "\"retention.bytes: %s\" is the least that keeps %s at this rate",
                needed.text, budget.text);
        }
    }
}

static void say_topic(Writer *writer, const TopicPlan *topic, const ChangeSet *changes) {
    const TopicChange *change = changes != NULL ? changes_find_topic(changes, topic->name) : NULL;
    say_change(writer, "topic", topic->name, change != NULL ? &change->change : NULL, "records");
    if (!topic->is_managed) {
        writer->label = "owner";
        say(writer, "someone else's, and not in the total%s",
            topic->is_known ? "" : "; its limits are unknown until it can be seen");
    }
    say_traffic(writer, topic);
    if (topic->is_known) {
        say_disk(writer, topic, change != NULL ? change->change.deletion.size_bytes : 0);
        say_retention(writer, topic);
    }
}

static void say_table(Writer *writer, const TablePlan *table, const ChangeSet *changes) {
    const TableDefinition *definition = table->definition;
    const TableChange *change =
        changes != NULL ? changes_find_table(changes, definition->name) : NULL;
    say_change(writer, "table", definition->name, change != NULL ? &change->change : NULL, "rows");
    writer->label = "keys";
    UnitText window = units_duration_text(definition->index.attributes[0].duration_us);
    bool is_estimate = table->key_source == FIGURES_EXPECTED && definition->index.count > 1;
    if (table->key_source == FIGURES_UNKNOWN) {
        say(writer, "unknown until it has rows, or its topic expects a rate and record_bytes");
    } else {
        say(writer, "%s%s per %s window; rows per key: %s%s, %s", is_estimate ? "at least " : "",
            spoken_number(table->keys_per_window).text, window.text, is_estimate ? "up to " : "",
            spoken_number(table->rows_per_key).text, figure_source_name(table->key_source));
    }
    writer->label = "parts";
    if (table->source == FIGURES_UNKNOWN) {
        say(writer, "up to %s a day before merging", spoken_number(table->parts_per_day).text);
    } else {
        say(writer, "%s a day, merged into %s of %s", spoken_number(table->parts_per_day).text,
            spoken_number(table->merged_parts_per_day).text,
            spoken_size(table->bytes_per_day / table->merged_parts_per_day).text);
    }
    writer->label = "storage";
    if (table->source != FIGURES_UNKNOWN) {
        double days = definition->ttl_us > 0 ? (double)definition->ttl_us / US_PER_DAY : 365;
        say(writer, "grows by %s a day, %s: %s %s", spoken_size(table->bytes_per_day).text,
            figure_source_name(table->source), spoken_size(table->bytes_per_day * days).text,
            definition->ttl_us > 0 ? arena_format(writer->arena, "at its ttl of %s",
                                                  units_duration_text(definition->ttl_us).text)
                                   : "in a year, with no ttl");
    }
    if (table->source == FIGURES_UNKNOWN) {
        say(writer, "growth unknown until it has a minute of rows, or its topic has a rate");
    }
    if (table->is_live) {
        say(writer, "%s now", units_size_text(table->size_bytes).text);
    }
}

static void say_total(Writer *writer, const Plan *plan) {
    int64_t allotment_bytes = plan->settings->allotment_bytes;
    Arena *arena = writer->arena;
    buffer_append_string(writer->out, "\nall topics\n");
    writer->label = "disk";
    if (plan->unbounded_count == 0) {
        say(writer, "at most %s", units_size_text(plan->max_bytes).text);
    } else {
        say(writer, "no bound, since %s %s none%s",
            spoken_count((int64_t)plan->unbounded_count, "topic", arena),
            plan->unbounded_count == 1 ? "has" : "have",
            plan->max_bytes == 0 ? ""
                                 : arena_format(arena, "; the others take at most %s",
                                                units_size_text(plan->max_bytes).text));
    }
    if (allotment_bytes > 0) {
        writer->label = "allotment";
        int64_t spare_bytes = allotment_bytes - plan->max_bytes;
        say(writer, "%s: %s can take %.0f%% of it, with %s %s",
            units_size_text(allotment_bytes).text,
            plan->unbounded_count == 0 ? "they" : "those with a bound",
            100 * (double)plan->max_bytes / (double)allotment_bytes,
            units_size_text(spare_bytes < 0 ? -spare_bytes : spare_bytes).text,
            spare_bytes < 0 ? "too much" : "to spare");
    }
}

const char *plan_basis_text(const Observation *observation) {
    if (observation->has_live_state) {
        return observation->plan.gap_count == 0 ? "what is live" : "part of what is live";
    }
    return "the file alone";
}

void plan_text_append(Buffer *out, const Observation *observation, Arena *arena) {
    const Plan *plan = &observation->plan;
    const Settings *settings = plan->settings;
    Writer writer = {out, arena, ""};
    buffer_append_format(
        out, "Plan%s%s on %s, from %s\n", settings->environment != NULL ? " for " : "",
        settings->environment != NULL ? settings->environment : "",
        settings->uses_kafka ? "Kafka" : "the embedded log", plan_basis_text(observation));
    for (size_t i = 0; i < plan->topic_count; i++) {
        say_topic(&writer, &plan->topics[i], observation->changes);
    }
    for (size_t i = 0; i < plan->table_count; i++) {
        say_table(&writer, &plan->tables[i], observation->changes);
    }
    say_total(&writer, plan);
}
