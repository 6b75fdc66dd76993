/* A table's stored definition against the file's, and what a shorter ttl would expire. */
#include <inttypes.h>

#include "base/instant.h"
#include "base/units.h"
#include "jobs/archive/archiver.h"
#include "jobs/plan/change_steps.h"
#include "jobs/rows/row_builder.h"

static void state_duration(PropertyList *list, const char *name, int64_t duration_us,
                           Arena *arena) {
    if (duration_us != 0) {
        properties_set(list, name, units_duration_text(duration_us).text, arena);
    }
}

static void state_index(PropertyList *list, const TableIndex *index, Arena *arena) {
    for (size_t i = 0; i < index->count; i++) {
        properties_set(list, arena_format(arena, "index.%s", index->attributes[i].name),
                       attribute_text(&index->attributes[i], arena), arena);
    }
    const Attribute *window = &index->attributes[0];
    const TimeSpelling *spelling = &window->spelling;
    const Property spelt[] = {
        {"format", spelling->format},
        {"zone", spelling->zone},
        {"unit", spelling->unit == TIME_UNIT_BY_MAGNITUDE ? NULL : time_unit_names[spelling->unit]},
    };
    for (size_t i = 0; i < COUNT_OF(spelt); i++) {
        if (spelt[i].value != NULL) {
            properties_set(list, arena_format(arena, "index.%s.%s", window->name, spelt[i].name),
                           spelt[i].value, arena);
        }
    }
    state_duration(list, arena_format(arena, "index.%s.max_past", window->name),
                   window->max_past_us, arena);
    state_duration(list, arena_format(arena, "index.%s.max_future", window->name),
                   window->max_future_us, arena);
}

/* Under the names and in the units of the file. */
static PropertyList state_definition(const TableDefinition *table, Arena *arena) {
    InstantText start = instant_text(table->start_us);
    const char *const starts[] = {[TABLE_START_EARLIEST] = "earliest",
                                  [TABLE_START_LATEST] = "latest",
                                  [TABLE_START_AT_TIME] = start.text};
    const Property plain[] = {
        {"topic", table->topic},
        {"format", record_format_names[table->format]},
        {"start", starts[table->start]},
        {"aggregation.window-seconds",
         arena_format(arena, "%g", (double)table->flush_window_us / (double)US_PER_SECOND)},
        {"merge_target", arena_format(arena, "%" PRId64, table->merge_target_bytes)},
        {"infer", table->infer ? "true" : "false"},
        {"keep_raw", table->keep_raw ? "true" : "false"},
        {"snapshots.max_age",
         arena_string(arena, units_duration_text(table->snapshot_max_age_us).text)},
        {"snapshots.max_count", arena_format(arena, "%" PRId64, table->snapshot_max_count)},
    };
    PropertyList list = {0};
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        properties_set(&list, plain[i].name, plain[i].value, arena);
    }
    state_duration(&list, "ttl", table->ttl_us, arena);
    state_index(&list, &table->index, arena);
    for (size_t i = 0; i < table->column_count; i++) {
        properties_set(&list, arena_format(arena, "columns.%s", table->columns[i].path),
                       column_type_name(table->columns[i].type), arena);
    }
    for (size_t i = 0; i < table->reject_rule_count; i++) {
        const RejectRule *rule = &table->reject_rules[i];
        properties_set(&list, arena_format(arena, "reject[%zu]", i),
                       arena_format(arena, "%s (%s)", rule->when, rule->reason), arena);
    }
    return list;
}

/* For a new table, `stored` has the defaults, and only what differs from them is listed. */
static void compare(Change *change, const TableDefinition *stored, const TableDefinition *wanted,
                    Arena *arena) {
    bool is_new = change->kind == CHANGE_CREATE;
    PropertyList before = state_definition(stored, arena);
    PropertyList after = state_definition(wanted, arena);
    for (size_t i = 0; i < after.count; i++) {
        const Property *item = &after.items[i];
        const char *live = properties_get(&before, item->name);
        if (live == NULL || strcmp(live, item->value) != 0) {
            change_add_difference(
                change, (Difference){item->name, is_new ? NULL : live, item->value}, arena);
        }
    }
    for (size_t i = 0; i < before.count && !is_new; i++) {
        const Property *item = &before.items[i];
        if (properties_get(&after, item->name) == NULL) {
            change_add_difference(change, (Difference){item->name, item->value, NULL}, arena);
        }
    }
}

/* Trying a definition leaves it assumed, so that gets a connection of its own. */
static Status check_change(const Catalog *catalog, const Table *stored, TableChange *table,
                           Arena *arena, Error *error) {
    Catalog *trial = NULL;
    Status status = table_definition_check_change(&stored->definition, table->definition, error);
    if (status == STATUS_OK) {
        status = catalog_connect_again(catalog, &trial, error) == STATUS_OK
                     ? archive_assume_definition(trial, stored, table->definition, arena, error)
                     : error->status;
        catalog_close(trial);
    }
    if (status == STATUS_USAGE) {
        change_refuse(&table->change, error, arena);
        return STATUS_OK;
    }
    return status;
}

/* A part expires whole, once its last row has. */
Status changes_foresee_ttl(Catalog *catalog, const Table *stored, int64_t ttl_us,
                           Deletion *deletion, Error *error) {
    int64_t stored_us = stored->definition.ttl_us;
    if (ttl_us == 0 || (stored_us != 0 && ttl_us >= stored_us)) {
        return STATUS_OK;
    }
    int64_t expiry_us = MAX_OF(clock_wall_us() - ttl_us, INSTANT_MIN_US);
    Arena scratch = {0};
    PartList parts = {0};
    Status status = catalog_load_parts(catalog, stored->id, INSTANT_MIN_US, expiry_us, &scratch,
                                       NULL, &parts, error);
    for (size_t i = 0; status == STATUS_OK && i < parts.count; i++) {
        const Part *part = &parts.items[i];
        if (part->max_time_us < expiry_us) {
            deletion_add(deletion, part->row_count, (int64_t)part_size_bytes(part),
                         part->min_time_us, part->max_time_us);
        }
    }
    arena_free(&scratch);
    return status;
}

/* Only building rows checks the columns, rules and time zones. */
static void check_creation(TableChange *table, Arena *arena) {
    RowBuilder *rows = NULL;
    Error error;
    if (row_builder_new(table->definition, &(Schema){0}, &rows, &error) == STATUS_OK) {
        row_builder_free(rows);
    } else {
        table_definition_blame(table->definition, &error);
        change_refuse(&table->change, &error, arena);
    }
}

static void find_creation(const TopicChange *topic, TableChange *table, Arena *arena) {
    const TableDefinition *wanted = table->definition;
    if (topic->change.kind == CHANGE_LEAVE && topic->live_partitions == 0) {
        table->change.kind = CHANGE_LEAVE;
        change_add_note(&table->change,
                        arena_format(arena,
                                     "it waits for topic \"%s\", which is someone else's to create",
                                     wanted->topic),
                        arena);
        return;
    }
    TableDefinition defaults = table_definition_default(arena, wanted->project, wanted->name);
    table->change.kind = CHANGE_CREATE;
    compare(&table->change, &defaults, wanted, arena);
    check_creation(table, arena);
}

Status table_find_change(Catalog *catalog, const TopicChange *topic, Arena *arena,
                         TableChange *table, Error *error) {
    const TableDefinition *wanted = table->definition;
    Table stored;
    Status status = catalog == NULL ? STATUS_NOT_FOUND
                                    : catalog_find_table(catalog, wanted->project, wanted->name,
                                                         arena, &stored, error);
    if (status == STATUS_NOT_FOUND) {
        find_creation(topic, table, arena);
        return STATUS_OK;
    }
    if (status != STATUS_OK) {
        return status;
    }
    compare(&table->change, &stored.definition, wanted, arena);
    if (table->change.kind == CHANGE_NONE) {
        /* An order of attributes is no setting of its own. */
        if (table_definition_check_change(&stored.definition, wanted, error) != STATUS_OK) {
            table->change.kind = CHANGE_ALTER;
            change_refuse(&table->change, error, arena);
        }
        return STATUS_OK;
    }
    if (change_find_difference(&table->change, "start") != NULL) {
        change_add_note(&table->change, "start counts only when a table is created", arena);
    }
    return check_change(catalog, &stored, table, arena, error) == STATUS_OK
               ? changes_foresee_ttl(catalog, &stored, wanted->ttl_us, &table->change.deletion,
                                     error)
               : error->status;
}
