#include "jobs/plan/changes.h"

#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "base/instant.h"
#include "base/units.h"
#include "jobs/plan/change_steps.h"
#include "jobs/plan/room.h"

const char *const change_kind_names[] = {[CHANGE_NONE] = "none",
                                         [CHANGE_CREATE] = "create",
                                         [CHANGE_ALTER] = "alter",
                                         [CHANGE_LEAVE] = "leave"};

void change_add_difference(Change *change, Difference difference, Arena *arena) {
    DifferenceList *list = &change->differences;
    list->items =
        arena_grow(arena, list->items, &list->capacity, list->count + 1, sizeof difference);
    list->items[list->count++] = difference;
    change->kind = change->kind == CHANGE_NONE ? CHANGE_ALTER : change->kind;
}

const Difference *change_find_difference(const Change *change, const char *name) {
    for (size_t i = 0; i < change->differences.count; i++) {
        if (strcmp(change->differences.items[i].name, name) == 0) {
            return &change->differences.items[i];
        }
    }
    return NULL;
}

void change_add_note(Change *change, const char *note, Arena *arena) {
    size_t capacity = change->note_count;
    change->notes =
        arena_grow(arena, change->notes, &capacity, change->note_count + 1, sizeof *change->notes);
    change->notes[change->note_count++] = note;
}

void change_refuse(Change *change, const Error *error, Arena *arena) {
    if (change->refusal == NULL) {
        Error *copy = arena_zeroed(arena, 1, sizeof *copy);
        *copy = *error;
        change->refusal = copy;
    }
}

void deletion_add(Deletion *deletion, int64_t records, int64_t size_bytes, int64_t from_us,
                  int64_t to_us) {
    if (records > 0) {
        deletion->from_us = deletion->records == 0 ? from_us : MIN_OF(deletion->from_us, from_us);
        deletion->to_us = deletion->records == 0 ? to_us : MAX_OF(deletion->to_us, to_us);
        deletion->records += records;
        deletion->size_bytes += size_bytes;
    }
}

bool change_deletes(const Change *change) {
    return change->deletion.records + change->deletion.held_records > 0;
}

static bool does_something(const Change *change) {
    return change->kind == CHANGE_CREATE || change->kind == CHANGE_ALTER;
}

size_t changes_count(const ChangeSet *changes) {
    size_t count = 0;
    for (size_t i = 0; i < changes->topic_count; i++) {
        count += does_something(&changes->topics[i].change);
    }
    for (size_t i = 0; i < changes->table_count; i++) {
        count += does_something(&changes->tables[i].change);
    }
    return count;
}

const TopicChange *changes_find_topic(const ChangeSet *changes, const char *name) {
    for (size_t i = 0; i < changes->topic_count; i++) {
        if (strcmp(changes->topics[i].change.name, name) == 0) {
            return &changes->topics[i];
        }
    }
    return NULL;
}

const TableChange *changes_find_table(const ChangeSet *changes, const char *name) {
    for (size_t i = 0; i < changes->table_count; i++) {
        if (strcasecmp(changes->tables[i].change.name, name) == 0) {
            return &changes->tables[i];
        }
    }
    return NULL;
}

static const TopicSummary *find_summary(TopicSummaries existing, const char *name) {
    for (size_t i = 0; i < existing.count; i++) {
        if (strcmp(existing.items[i].name, name) == 0) {
            return &existing.items[i];
        }
    }
    return NULL;
}

Status changes_compare_topics(const LiveState *live, const Settings *settings, Arena *arena,
                              ChangeSet *changes, Error *error) {
    size_t most = settings->topic_count + settings->table_count;
    *changes = (ChangeSet){.topics = arena_zeroed(arena, most + 1, sizeof *changes->topics)};
    TopicSummaries existing = {0};
    Status status = live->stream == NULL || most == 0
                        ? STATUS_OK
                        : stream_list_topics(live->stream, arena, &existing, error);
    for (size_t i = 0; i < most && status == STATUS_OK; i++) {
        const char *name = i < settings->topic_count
                               ? settings->topics[i].name
                               : settings->tables[i - settings->topic_count].topic;
        if (changes_find_topic(changes, name) == NULL) {
            TopicChange *topic = &changes->topics[changes->topic_count++];
            *topic = (TopicChange){.change.name = name,
                                   .definition = settings_find_topic(settings, name)};
            status = topic_compare(live->stream, find_summary(existing, name), arena, topic, error);
        }
    }
    return status;
}

Status changes_find(const LiveState *live, const Plan *plan, Arena *arena, ChangeSet *changes,
                    Error *error) {
    const Settings *settings = plan->settings;
    Status status = changes_compare_topics(live, settings, arena, changes, error);
    for (size_t i = 0; i < changes->topic_count && status == STATUS_OK; i++) {
        TopicChange *topic = &changes->topics[i];
        if (topic->definition != NULL && topic->definition->is_managed) {
            status = topic_find_effects(live, settings, arena, topic, error);
        }
    }
    room_check_changes(plan, changes, arena);
    changes->tables = arena_zeroed(arena, settings->table_count + 1, sizeof *changes->tables);
    for (size_t i = 0; i < settings->table_count && status == STATUS_OK; i++) {
        const TableDefinition *definition = &settings->tables[i];
        TableChange *table = &changes->tables[changes->table_count++];
        *table = (TableChange){.change.name = definition->name, .definition = definition};
        status = table_find_change(live->catalog, changes_find_topic(changes, definition->topic),
                                   arena, table, error);
    }
    return status;
}

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

const char *setting_text(const char *name, const char *value, Arena *arena) {
    int64_t number = value != NULL ? strtoll(value, NULL, 10) : 0;
    if (number >= 1000 && ends_with(name, ".bytes")) {
        return arena_format(arena, "%s (%s)", value, units_size_text(number).text);
    }
    if (number >= 1000 && number <= INT64_MAX / US_PER_MS && ends_with(name, ".ms")) {
        return arena_format(arena, "%s (%s)", value, units_duration_text(number * US_PER_MS).text);
    }
    return value;
}

const char *difference_text(const Difference *difference, Arena *arena) {
    const char *name = difference->name;
    const char *wanted =
        difference->wanted != NULL ? setting_text(name, difference->wanted, arena) : "(not set)";
    return difference->live == NULL
               ? arena_format(arena, "%s: %s", name, wanted)
               : arena_format(arena, "%s: %s -> %s", name,
                              setting_text(name, difference->live, arena), wanted);
}

const char *deletion_text(const Deletion *deletion, const char *unit, Arena *arena) {
    if (deletion->records == 0) {
        return "nothing";
    }
    return arena_format(
        arena, "%s%s %s (%s) from %s to %s", deletion->is_upper_bound ? "at most " : "",
        units_count_text(deletion->records).text, unit, units_size_text(deletion->size_bytes).text,
        instant_text(deletion->from_us).text, instant_text(deletion->to_us).text);
}
