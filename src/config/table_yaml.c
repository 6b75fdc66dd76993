#include "config/table_yaml.h"

#include "base/text.h"
#include "config/file_shape.h"

static bool key_suits(const char *key, AttributeType type) {
    static const char *const tile_keys[] = {"zoom", "lat", "lon"};
    if (strcmp(key, "name") == 0 || strcmp(key, "type") == 0) {
        return true;
    }
    if (strcmp(key, "field") == 0) {
        return type != ATTRIBUTE_HERETILE;
    }
    bool is_for_tile = text_position(key, tile_keys, COUNT_OF(tile_keys)) < COUNT_OF(tile_keys);
    return type == (is_for_tile ? ATTRIBUTE_HERETILE : ATTRIBUTE_TIMEWINDOW);
}

static Status read_attribute(const Node *node, int64_t default_window_us, Attribute *attribute,
                             Error *error) {
    AttributeType type = (AttributeType)node_number(node, "type", ATTRIBUTE_STRING);
    bool is_record_time = type == ATTRIBUTE_TIMEWINDOW && node_get(node, "field") == NULL;
    const char *name = node_text(node, "name", is_record_time ? FIELD_RECORD_TIMESTAMP : NULL);
    if (name == NULL || node_get(node, "type") == NULL) {
        error_set(error, STATUS_USAGE, "an attribute needs a name and a type");
        return error_hint(error, "write it like {name: eventType, type: string}");
    }
    for (size_t i = 0; i < node->count; i++) {
        if (!key_suits(node->members[i].key, type)) {
            return error_set(error, STATUS_USAGE,
                             "attribute \"%s\" is of type %s, which has no \"%s\"", name,
                             attribute_type_names[type], node->members[i].key);
        }
    }
    *attribute = (Attribute){.name = name, .type = type};
    if (type == ATTRIBUTE_HERETILE) {
        attribute->zoom = (int32_t)node_number(node, "zoom", -1);
        attribute->lat = node_text(node, "lat", "lat");
        attribute->lon = node_text(node, "lon", "lon");
        return attribute->zoom >= 0
                   ? STATUS_OK
                   : error_set(error, STATUS_USAGE, "attribute \"%s\" needs a zoom from 0 to %d",
                               name, HERETILE_MAX_ZOOM);
    }
    attribute->field = node_text(node, "field", name);
    if (type == ATTRIBUTE_TIMEWINDOW) {
        attribute->duration_us = node_number(node, "duration", default_window_us);
        attribute->spelling = (TimeSpelling){
            .format = node_text(node, "format", NULL),
            .unit = (TimeUnit)node_number(node, "unit", TIME_UNIT_BY_MAGNITUDE),
            .zone = node_text(node, "zone", NULL),
        };
        attribute->max_past_us = node_number(node, "max_past", 0);
        attribute->max_future_us = node_number(node, "max_future", 0);
    }
    return STATUS_OK;
}

typedef struct {
    const char *file;
    Arena *arena;
    TableDefinition *table;
} TableReader;

/* Makes messages about the table point at `node`. */
static void point_at(const TableReader *reader, const Node *node) {
    reader->table->origin = arena_format(reader->arena, "%s:%zu", reader->file, node->line);
}

static Status read_index(const TableReader *reader, const Node *list, Error *error) {
    TableDefinition *table = reader->table;
    int64_t default_window_us = table->index.attributes[0].duration_us;
    table->index = (TableIndex){0};
    for (size_t i = 0; i < list->count; i++) {
        Attribute attribute = {0};
        point_at(reader, &list->members[i]);
        if (read_attribute(&list->members[i], default_window_us, &attribute, error) != STATUS_OK) {
            return table_definition_blame(table, error);
        }
        if (table_definition_add_attribute(table, attribute, error) != STATUS_OK) {
            return error->status;
        }
    }
    return STATUS_OK;
}

static Status read_columns(const TableReader *reader, const Node *mapping, Error *error) {
    DeclaredColumn *columns = arena_zeroed(reader->arena, mapping->count + 1, sizeof *columns);
    for (size_t i = 0; i < mapping->count; i++) {
        const Node *node = &mapping->members[i];
        if (node->kind == NODE_NULL) {
            point_at(reader, node);
            error_set(error, STATUS_USAGE, "column \"%s\" has no type", node->key);
            return table_definition_blame(reader->table, error);
        }
        columns[i] = (DeclaredColumn){node->key, (ColumnType)node->number};
    }
    reader->table->columns = columns;
    reader->table->column_count = mapping->count;
    return STATUS_OK;
}

static Status read_rules(const TableReader *reader, const Node *list, Error *error) {
    RejectRule *rules = arena_zeroed(reader->arena, list->count + 1, sizeof *rules);
    for (size_t i = 0; i < list->count; i++) {
        const Node *node = &list->members[i];
        rules[i].when = node_text(node, "when", NULL);
        rules[i].reason = node_text(node, "reason", rules[i].when);
        if (rules[i].when == NULL) {
            point_at(reader, node);
            error_set(error, STATUS_USAGE, "a reject rule needs a \"when\"");
            return table_definition_blame(reader->table, error);
        }
    }
    reader->table->reject_rules = rules;
    reader->table->reject_rule_count = list->count;
    return STATUS_OK;
}

Status table_yaml_read(const Node *node, const char *file, const char *project, Arena *arena,
                       TableDefinition *table, Error *error) {
    TableReader reader = {file, arena, table};
    *table = table_definition_default(arena, project, node->key);
    table->format = (RecordFormat)node_number(node, "format", table->format);
    table->topic = node_text(node, "topic", table->topic);
    table->flush_window_us =
        node_number(node, "aggregation.window-seconds", table->flush_window_us);
    table->ttl_us = node_number(node, "ttl", table->ttl_us);
    table->merge_target_bytes = node_number(node, "merge_target", table->merge_target_bytes);
    table->infer = node_number(node, "infer", table->infer);
    table->keep_raw = node_number(node, "keep_raw", table->keep_raw);
    int64_t start = node_number(node, "start", START_NUMBER_EARLIEST);
    if (start == START_NUMBER_LATEST) {
        table->start = TABLE_START_LATEST;
    } else if (start != START_NUMBER_EARLIEST) {
        table->start = TABLE_START_AT_TIME;
        table->start_us = start;
    }
    const Node *snapshots = node_get(node, "snapshots");
    if (snapshots != NULL) {
        table->snapshot_max_age_us = node_number(snapshots, "max_age", table->snapshot_max_age_us);
        table->snapshot_max_count = node_number(snapshots, "max_count", table->snapshot_max_count);
    }
    const Node *index = node_get(node, "index");
    const Node *columns = node_get(node, "columns");
    const Node *rules = node_get(node, "reject");
    if ((index != NULL && read_index(&reader, index, error) != STATUS_OK) ||
        (columns != NULL && read_columns(&reader, columns, error) != STATUS_OK) ||
        (rules != NULL && read_rules(&reader, rules, error) != STATUS_OK)) {
        return error->status;
    }
    point_at(&reader, node);
    return table_definition_check(table, error);
}
