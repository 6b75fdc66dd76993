/* A table's definition as the catalog stores it: one JSON object with a `version`. Names of types
 * and formats are those of varve.yaml; times and durations are microseconds. */
#include <jansson.h>
#include <stdlib.h>

#include "base/text.h"
#include "config/table_definition.h"

enum { DEFINITION_VERSION = 1 };

static const char *const start_names[] = {[TABLE_START_EARLIEST] = "earliest",
                                          [TABLE_START_LATEST] = "latest",
                                          [TABLE_START_AT_TIME] = "time"};

static json_t *pack_attribute(const Attribute *attribute) {
    const char *type = attribute_type_names[attribute->type];
    const TimeSpelling *spelling = &attribute->spelling;
    switch (attribute->type) {
    case ATTRIBUTE_TIMEWINDOW:
        return json_pack("{ss ss ss sI ss* ss ss* sI sI}", "name", attribute->name, "type", type,
                         "field", attribute->field, "duration_us",
                         (json_int_t)attribute->duration_us, "format", spelling->format, "unit",
                         time_unit_names[spelling->unit], "zone", spelling->zone, "max_past_us",
                         (json_int_t)attribute->max_past_us, "max_future_us",
                         (json_int_t)attribute->max_future_us);
    case ATTRIBUTE_HERETILE:
        return json_pack("{ss ss si ss ss}", "name", attribute->name, "type", type, "zoom",
                         attribute->zoom, "lat", attribute->lat, "lon", attribute->lon);
    default:
        return json_pack("{ss ss ss}", "name", attribute->name, "type", type, "field",
                         attribute->field);
    }
}

static void append(json_t *array, json_t *item) {
    int result = json_array_append_new(array, item);
    ASSERT(result == 0);
}

const char *table_definition_to_json(const TableDefinition *definition, Arena *arena) {
    json_t *index = json_array();
    json_t *columns = json_array();
    json_t *rules = json_array();
    for (size_t i = 0; i < definition->index.count; i++) {
        append(index, pack_attribute(&definition->index.attributes[i]));
    }
    for (size_t i = 0; i < definition->column_count; i++) {
        const DeclaredColumn *column = &definition->columns[i];
        append(columns,
               json_pack("{ss ss}", "path", column->path, "type", column_type_name(column->type)));
    }
    for (size_t i = 0; i < definition->reject_rule_count; i++) {
        const RejectRule *rule = &definition->reject_rules[i];
        append(rules, json_pack("{ss ss}", "when", rule->when, "reason", rule->reason));
    }
    json_t *root = json_pack(
        "{si ss ss ss ss ss sI sI sI sI so so sb sb so}", "version", DEFINITION_VERSION, "project",
        definition->project, "name", definition->name, "topic", definition->topic, "format",
        record_format_names[definition->format], "start", start_names[definition->start],
        "start_us", (json_int_t)definition->start_us, "flush_window_us",
        (json_int_t)definition->flush_window_us, "ttl_us", (json_int_t)definition->ttl_us,
        "merge_target_bytes", (json_int_t)definition->merge_target_bytes, "index", index, "columns",
        columns, "infer", definition->infer, "keep_raw", definition->keep_raw, "reject", rules);
    json_object_set_new(root, "snapshot_max_age_us", json_integer(definition->snapshot_max_age_us));
    json_object_set_new(root, "snapshot_max_count", json_integer(definition->snapshot_max_count));
    char *text = json_dumps(root, JSON_COMPACT);
    ASSERT(text != NULL);
    const char *copy = arena_string(arena, text);
    free(text);
    json_decref(root);
    return copy;
}

/* Remembers whether anything was missing or of the wrong kind. */
typedef struct {
    Arena *arena;
    bool is_damaged;
} Unpacker;

static const char *optional_string(Unpacker *unpacker, const json_t *object, const char *key) {
    return arena_string(unpacker->arena, json_string_value(json_object_get(object, key)));
}

static const char *required_string(Unpacker *unpacker, const json_t *object, const char *key) {
    const char *text = optional_string(unpacker, object, key);
    unpacker->is_damaged |= text == NULL;
    return text != NULL ? text : "";
}

static int64_t integer(Unpacker *unpacker, const json_t *object, const char *key, int64_t min,
                       int64_t max) {
    const json_t *value = json_object_get(object, key);
    int64_t number = json_integer_value(value);
    unpacker->is_damaged |= !json_is_integer(value) || number < min || number > max;
    return number;
}

static size_t choice(Unpacker *unpacker, const json_t *object, const char *key,
                     const char *const *names, size_t count) {
    size_t position = text_position(required_string(unpacker, object, key), names, count);
    unpacker->is_damaged |= position == count;
    return position % count;
}

static Attribute unpack_attribute(Unpacker *unpacker, const json_t *object) {
    Attribute attribute = {
        .name = required_string(unpacker, object, "name"),
        .type = (AttributeType)choice(unpacker, object, "type", attribute_type_names,
                                      COUNT_OF(attribute_type_names)),
    };
    if (attribute.type == ATTRIBUTE_HERETILE) {
        attribute.zoom = (int32_t)integer(unpacker, object, "zoom", 0, HERETILE_MAX_ZOOM);
        attribute.lat = required_string(unpacker, object, "lat");
        attribute.lon = required_string(unpacker, object, "lon");
        return attribute;
    }
    attribute.field = required_string(unpacker, object, "field");
    if (attribute.type == ATTRIBUTE_TIMEWINDOW) {
        attribute.duration_us = integer(unpacker, object, "duration_us", 1, US_PER_DAY);
        attribute.spelling.format = optional_string(unpacker, object, "format");
        attribute.spelling.unit =
            (TimeUnit)choice(unpacker, object, "unit", time_unit_names, COUNT_OF(time_unit_names));
        attribute.spelling.zone = optional_string(unpacker, object, "zone");
        attribute.max_past_us = integer(unpacker, object, "max_past_us", 0, INT64_MAX / 2);
        attribute.max_future_us = integer(unpacker, object, "max_future_us", 0, INT64_MAX / 2);
    }
    return attribute;
}

static void unpack_lists(Unpacker *unpacker, const json_t *root, TableDefinition *definition) {
    const json_t *list = json_object_get(root, "index");
    definition->index.count = MIN_OF(json_array_size(list), (size_t)INDEX_MAX_ATTRIBUTES);
    for (size_t i = 0; i < definition->index.count; i++) {
        definition->index.attributes[i] = unpack_attribute(unpacker, json_array_get(list, i));
    }
    unpacker->is_damaged |= definition->index.count == 0 ||
                            definition->index.count != json_array_size(list) ||
                            definition->index.attributes[0].type != ATTRIBUTE_TIMEWINDOW;

    list = json_object_get(root, "columns");
    DeclaredColumn *columns =
        arena_zeroed(unpacker->arena, json_array_size(list) + 1, sizeof *columns);
    definition->columns = columns;
    definition->column_count = json_array_size(list);
    for (size_t i = 0; i < definition->column_count; i++) {
        columns[i].path = required_string(unpacker, json_array_get(list, i), "path");
        const char *type = required_string(unpacker, json_array_get(list, i), "type");
        unpacker->is_damaged |= !column_type_from_name(type, &columns[i].type);
    }

    list = json_object_get(root, "reject");
    RejectRule *rules = arena_zeroed(unpacker->arena, json_array_size(list) + 1, sizeof *rules);
    definition->reject_rules = rules;
    definition->reject_rule_count = json_array_size(list);
    for (size_t i = 0; i < definition->reject_rule_count; i++) {
        rules[i].when = required_string(unpacker, json_array_get(list, i), "when");
        rules[i].reason = required_string(unpacker, json_array_get(list, i), "reason");
    }
}

Status table_definition_from_json(const char *json, Arena *arena, TableDefinition *definition,
                                  Error *error) {
    json_t *root = json_loads(json, 0, NULL);
    Unpacker unpacker = {.arena = arena};
    long long version = integer(&unpacker, root, "version", 1, INT64_MAX);
    *definition = (TableDefinition){
        .project = required_string(&unpacker, root, "project"),
        .name = required_string(&unpacker, root, "name"),
        .topic = required_string(&unpacker, root, "topic"),
        .format = (RecordFormat)choice(&unpacker, root, "format", record_format_names,
                                       COUNT_OF(record_format_names)),
        .start = (TableStart)choice(&unpacker, root, "start", start_names, COUNT_OF(start_names)),
        .start_us = integer(&unpacker, root, "start_us", INSTANT_MIN_US, INSTANT_MAX_US),
        .flush_window_us = integer(&unpacker, root, "flush_window_us", 0, US_PER_DAY),
        .snapshot_max_age_us = integer(&unpacker, root, "snapshot_max_age_us", 0, INT64_MAX),
        .snapshot_max_count =
            integer(&unpacker, root, "snapshot_max_count", 1, SNAPSHOTS_MAX_COUNT),
        .ttl_us = integer(&unpacker, root, "ttl_us", 0, INT64_MAX),
        .merge_target_bytes = integer(&unpacker, root, "merge_target_bytes", 1, INT64_MAX),
        .infer = json_is_true(json_object_get(root, "infer")),
        .keep_raw = json_is_true(json_object_get(root, "keep_raw")),
    };
    unpack_lists(&unpacker, root, definition);
    json_decref(root);
    if (version > DEFINITION_VERSION) {
        error_set(error, STATUS_UNSUPPORTED,
                  "the definition of table \"%s\" has format version %lld, and this Varve reads "
                  "version %d",
                  definition->name, version, DEFINITION_VERSION);
        return error_hint(error, "use a newer Varve");
    }
    if (unpacker.is_damaged) {
        return error_set(error, STATUS_CORRUPT, "the stored definition of table \"%s\" is damaged",
                         definition->name);
    }
    return STATUS_OK;
}
