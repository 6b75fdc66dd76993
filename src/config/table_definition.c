#include "config/table_definition.h"

#include "base/units.h"

const char *const attribute_type_names[] = {[ATTRIBUTE_TIMEWINDOW] = "timewindow",
                                            [ATTRIBUTE_HERETILE] = "heretile",
                                            [ATTRIBUTE_STRING] = "string",
                                            [ATTRIBUTE_INT] = "int",
                                            [ATTRIBUTE_BOOL] = "bool"};
const char *const record_format_names[] = {
    [RECORD_FORMAT_JSON] = "json", [RECORD_FORMAT_RAW] = "raw", [RECORD_FORMAT_AVRO] = "avro"};
const char *const time_unit_names[] = {[TIME_UNIT_BY_MAGNITUDE] = "auto",
                                       [TIME_UNIT_S] = "s",
                                       [TIME_UNIT_MS] = "ms",
                                       [TIME_UNIT_US] = "us",
                                       [TIME_UNIT_NS] = "ns"};

const char *table_group_name(const char *project, const char *table, Arena *arena) {
    return arena_format(arena, "varve.%s.%s", project, table);
}

const char *attribute_text(const Attribute *attribute, Arena *arena) {
    switch (attribute->type) {
    case ATTRIBUTE_TIMEWINDOW:
        return arena_format(arena, "timewindow of %s on %s",
                            units_duration_text(attribute->duration_us).text, attribute->field);
    case ATTRIBUTE_HERETILE:
        return arena_format(arena, "heretile at zoom %d on %s, %s", attribute->zoom, attribute->lat,
                            attribute->lon);
    default:
        return arena_format(arena, "%s on %s", attribute_type_names[attribute->type],
                            attribute->field);
    }
}

const char *table_index_text(const TableIndex *index, Arena *arena) {
    const char *text = "";
    for (size_t i = 0; i < index->count; i++) {
        text = arena_format(arena, "%s%s%s", text, i > 0 ? "; " : "",
                            attribute_text(&index->attributes[i], arena));
    }
    return text;
}

TableDefinition table_definition_default(Arena *arena, const char *project, const char *name) {
    const char *own_name = arena_string(arena, name);
    Attribute window = {.name = FIELD_RECORD_TIMESTAMP,
                        .type = ATTRIBUTE_TIMEWINDOW,
                        .field = FIELD_RECORD_TIMESTAMP,
                        .duration_us = 10 * US_PER_MINUTE};
    return (TableDefinition){
        .project = arena_string(arena, project),
        .name = own_name,
        .topic = own_name,
        .merge_target_bytes = 256 * (int64_t)MIB,
        .flush_window_us = 60 * US_PER_SECOND,
        .index = {.attributes = {window}, .count = 1},
        .infer = true,
        .snapshot_max_age_us = US_PER_DAY,
        .snapshot_max_count = 100,
    };
}

/* Ends the message with where the definition was written. */
static Status add_origin(const TableDefinition *definition, Error *error) {
    return definition->origin != NULL ? error_locate(error, "%s", definition->origin)
                                      : error->status;
}

Status table_definition_blame(const TableDefinition *definition, Error *error) {
    error_prefix(error, "table \"%s\"", definition->name);
    return add_origin(definition, error);
}

Status table_definition_add_attribute(TableDefinition *definition, Attribute attribute,
                                      Error *error) {
    Attribute *attributes = definition->index.attributes;
    size_t count = definition->index.count;
    bool has_window = count > 0 && attributes[0].type == ATTRIBUTE_TIMEWINDOW;
    bool is_window = attribute.type == ATTRIBUTE_TIMEWINDOW;
    if (is_window && has_window) {
        error_set(error, STATUS_USAGE, "the index has two timewindow attributes, \"%s\" and \"%s\"",
                  attributes[0].name, attribute.name);
        error_hint(error, "keep the event time; another time can be a column of type timestamp");
        return table_definition_blame(definition, error);
    }
    if (!is_window && count - has_window == INDEX_MAX_ATTRIBUTES - 1) {
        error_set(
            error, STATUS_USAGE,
            "the index has more than three attributes besides its timewindow; \"%s\" is the fourth",
            attribute.name);
        error_hint(
            error,
            "keep the three that queries filter on most; every other field is still a column");
        return table_definition_blame(definition, error);
    }
    if (is_window) {
        memmove(attributes + 1, attributes, count * sizeof *attributes);
    }
    attributes[is_window ? 0 : count] = attribute;
    definition->index.count++;
    return STATUS_OK;
}

static const Attribute *find_attribute(const TableIndex *index, const char *name) {
    for (size_t i = 0; i < index->count; i++) {
        if (strcmp(index->attributes[i].name, name) == 0) {
            return &index->attributes[i];
        }
    }
    return NULL;
}

/* These complete "cannot ...", or give NULL if nothing fixed has changed. */

static const char *attribute_change(const Attribute *stored, const Attribute *wanted,
                                    Arena *arena) {
    const char *from = attribute_text(stored, arena);
    const char *to = attribute_text(wanted, arena);
    if (strcmp(from, to) == 0) {
        return NULL;
    }
    if (stored->type == ATTRIBUTE_HERETILE && wanted->type == stored->type &&
        stored->zoom != wanted->zoom) {
        from = arena_format(arena, "zoom %d", stored->zoom);
        to = arena_format(arena, "zoom %d", wanted->zoom);
    }
    return arena_format(arena, "change attribute \"%s\" from %s to %s", stored->name, from, to);
}

static const char *index_change(const TableIndex *stored, const TableIndex *wanted, Arena *arena) {
    for (size_t i = 0; i < stored->count; i++) {
        const char *name = stored->attributes[i].name;
        if (find_attribute(wanted, name) == NULL) {
            return arena_format(arena, "drop attribute \"%s\" from its index", name);
        }
    }
    for (size_t i = 0; i < wanted->count; i++) {
        const char *name = wanted->attributes[i].name;
        if (find_attribute(stored, name) == NULL) {
            return arena_format(arena, "add attribute \"%s\" to its index", name);
        }
    }
    for (size_t i = 0; i < stored->count; i++) {
        if (strcmp(stored->attributes[i].name, wanted->attributes[i].name) != 0) {
            return "change the order of its index's attributes";
        }
        const char *change =
            attribute_change(&stored->attributes[i], &wanted->attributes[i], arena);
        if (change != NULL) {
            return change;
        }
    }
    return NULL;
}

Status table_definition_check_change(const TableDefinition *stored, const TableDefinition *wanted,
                                     Error *error) {
    Arena arena = {0};
    const char *change = index_change(&stored->index, &wanted->index, &arena);
    const char *hint =
        arena_format(&arena,
                     "an index is fixed once its table exists; add a second table on the same "
                     "topic, or write this one under `index:` as it is: %s",
                     table_index_text(&stored->index, &arena));
    if (strcmp(stored->topic, wanted->topic) != 0) {
        change = arena_format(&arena, "change its topic from \"%s\" to \"%s\"", stored->topic,
                              wanted->topic);
        hint = "a table is the archive of one topic; add a second table for the other";
    } else if (stored->format != wanted->format) {
        change =
            arena_format(&arena, "change its format from %s to %s",
                         record_format_names[stored->format], record_format_names[wanted->format]);
        hint = "the format is fixed once a table exists; add a second table on the same topic";
    }
    Status status = STATUS_OK;
    if (change != NULL) {
        error_set(error, STATUS_USAGE, "table \"%s\" cannot %s", stored->name, change);
        error_hint(error, "%s", hint);
        status = add_origin(wanted, error);
    }
    arena_free(&arena);
    return status;
}
