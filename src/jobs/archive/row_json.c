#include "jobs/archive/row_json.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/text.h"
#include "format/decode/json_scan.h"
#include "jobs/archive/time_json.h"

/* A field of the record, or the record itself. */
typedef struct Node {
    int32_t field;
    Slice label; /* "name": */
    struct Node *first_member;
    struct Node *next;
    Map members;
    /* From `_rest`, for the row in hand: more members of a struct, or the whole of a time. */
    JsonValue rescued;
} Node;

struct RowJson {
    Node root;
    Node *nodes; /* by field */
    size_t node_count;
    int32_t rest_field;
    int32_t time_field;
    const TimeSpelling *spelling; /* of that */
    InstantParser *times;
    bool is_avro;
    Buffer scratch;
    Arena arena;
};

/* An attribute's column is one of the record's fields only where it stands in for it. */
static bool is_from_value(const TableDefinition *definition, const Field *field) {
    if (field->parent != FIELD_NONE) {
        return true;
    }
    if (column_name_is_reserved(slice_of_string(field->name))) {
        return false;
    }
    for (size_t i = 0; i < definition->index.count; i++) {
        const Attribute *attribute = &definition->index.attributes[i];
        if (strcmp(attribute->name, field->name) == 0) {
            return attribute->type != ATTRIBUTE_HERETILE &&
                   strcmp(attribute->field, attribute->name) == 0;
        }
    }
    return true;
}

static void add_node(RowJson *writer, const Schema *schema, int32_t position) {
    const Field *field = &schema->fields[position];
    Node *parent = field->parent == FIELD_NONE ? &writer->root : &writer->nodes[field->parent];
    Node *node = &writer->nodes[position];
    Buffer *label = &writer->scratch;
    label->size = 0;
    text_append_json(label, slice_of_string(field->name));
    buffer_append_byte(label, ':');
    node->field = position;
    node->label = slice_of(arena_copy(&writer->arena, buffer_slice(label)), label->size);
    node->next = parent->first_member;
    parent->first_member = node;
    map_put(&parent->members, slice_of_string(field->name), node);
}

Status row_json_new(const TableDefinition *definition, const Schema *schema, RowJson **writer,
                    Error *error) {
    const Attribute *window = &definition->index.attributes[0];
    InstantParser *times = NULL;
    if (instant_parser_new(&window->spelling, &times, error) != STATUS_OK) {
        return error->status;
    }
    RowJson *made = memory_zeroed(1, sizeof *made);
    *made = (RowJson){.node_count = schema->count,
                      .rest_field = schema_find_path(schema, COLUMN_NAME_REST),
                      .time_field = schema_find_path(schema, window->name),
                      .spelling = &window->spelling,
                      .times = times,
                      .is_avro = definition->format == RECORD_FORMAT_AVRO};
    made->nodes = arena_zeroed(&made->arena, schema->count, sizeof *made->nodes);
    for (int32_t i = (int32_t)schema->count - 1; i >= 0; i--) {
        if (is_from_value(definition, &schema->fields[i])) {
            add_node(made, schema, i);
        }
    }
    *writer = made;
    return STATUS_OK;
}

void row_json_free(RowJson *writer) {
    if (writer == NULL) {
        return;
    }
    for (size_t i = 0; i < writer->node_count; i++) {
        map_free(&writer->nodes[i].members);
    }
    map_free(&writer->root.members);
    instant_parser_free(writer->times);
    buffer_free(&writer->scratch);
    arena_free(&writer->arena);
    free(writer);
}

typedef struct {
    RowJson *writer;
    const Batch *batch;
    size_t row;
    Buffer *out;
} Writing;

static Node *find_member(RowJson *writer, const Node *object, const JsonValue *name) {
    return map_get(&object->members, json_value_content(name, &writer->scratch));
}

/* Whether a value in `_rest` belongs with the column's, rather than being a repeat of its name. */
static bool completes_cell(const Writing *writing, const Node *node, const JsonValue *value) {
    const Column *column = &writing->batch->columns[node->field];
    ColumnType type = writing->batch->schema.fields[node->field].type;
    if (!column->present[writing->row] || node->rescued.kind != JSON_KIND_NULL) {
        return false;
    }
    if (type != COLUMN_TIMESTAMP) {
        return type == COLUMN_STRUCT && value->kind == JSON_KIND_OBJECT;
    }
    RowJson *writer = writing->writer;
    int64_t time_us = 0;
    return instant_parse(node->field == writer->time_field ? writer->times : NULL,
                         json_value_content(value, &writer->scratch),
                         &time_us) == INSTANT_TRUNCATED &&
           time_us == column->integers[writing->row];
}

static void append_object(const Writing *writing, const Node *object);

/* JSON can only have put text there. Avro's bytes are base64 in their JSON form. */
static void append_binary(const RowJson *writer, Slice bytes, Buffer *out) {
    if (!writer->is_avro) {
        text_append_json(out, bytes);
        return;
    }
    buffer_append_byte(out, '"');
    text_append_base64(out, bytes);
    buffer_append_byte(out, '"');
}

static void append_cell(const Writing *writing, const Node *node) {
    const RowJson *writer = writing->writer;
    const Column *column = &writing->batch->columns[node->field];
    size_t row = writing->row;
    Buffer *out = writing->out;
    switch (writing->batch->schema.fields[node->field].type) {
    case COLUMN_BOOL:
        buffer_append_string(out, column->bools[row] ? "true" : "false");
        break;
    case COLUMN_INT:
    case COLUMN_LONG:
        buffer_append_format(out, "%" PRId64, column->integers[row]);
        break;
    case COLUMN_DOUBLE:
        buffer_append_string(out, text_of_double(column->doubles[row]).text);
        break;
    case COLUMN_TIMESTAMP:
        if (node->rescued.kind != JSON_KIND_NULL) {
            buffer_append_slice(out, node->rescued.text);
        } else if (node->field == writer->time_field) {
            time_json_append_spelled(out, column->integers[row], writer->spelling, writer->times);
        } else {
            time_json_append(out, column->integers[row]);
        }
        break;
    case COLUMN_STRING:
        text_append_json(out, column_bytes(column, row));
        break;
    case COLUMN_BINARY:
        append_binary(writer, column_bytes(column, row), out);
        break;
    case COLUMN_JSON:
        buffer_append_slice(out, column_bytes(column, row));
        break;
    case COLUMN_STRUCT:
        append_object(writing, node);
        break;
    }
}

static void begin_member(Buffer *out) {
    if (out->data[out->size - 1] != '{') {
        buffer_append_byte(out, ',');
    }
}

static void hand_out_rest(const Writing *writing, const Node *object) {
    JsonItems items = json_items(&object->rescued);
    JsonValue name;
    JsonValue value;
    while (json_items_next(&items, &name, &value)) {
        Node *member = find_member(writing->writer, object, &name);
        if (member != NULL && completes_cell(writing, member, &value)) {
            member->rescued = value;
        }
    }
}

static void append_remaining_rest(const Writing *writing, const Node *object) {
    JsonItems items = json_items(&object->rescued);
    JsonValue name;
    JsonValue value;
    while (json_items_next(&items, &name, &value)) {
        Node *member = find_member(writing->writer, object, &name);
        if (member != NULL && member->rescued.text.data == value.text.data) {
            member->rescued = (JsonValue){0};
            continue;
        }
        begin_member(writing->out);
        buffer_append_slice(writing->out, name.text);
        buffer_append_byte(writing->out, ':');
        buffer_append_slice(writing->out, value.text);
    }
}

static void append_object(const Writing *writing, const Node *object) {
    bool has_rest = object->rescued.kind == JSON_KIND_OBJECT;
    if (has_rest) {
        hand_out_rest(writing, object);
    }
    buffer_append_byte(writing->out, '{');
    for (const Node *member = object->first_member; member != NULL; member = member->next) {
        if (writing->batch->columns[member->field].present[writing->row]) {
            begin_member(writing->out);
            buffer_append_slice(writing->out, member->label);
            append_cell(writing, member);
        }
    }
    if (has_rest) {
        append_remaining_rest(writing, object);
    }
    buffer_append_byte(writing->out, '}');
}

Status row_json_append(RowJson *writer, const Batch *batch, size_t row, Buffer *out, Error *error) {
    const Column *rest = &batch->columns[writer->rest_field];
    writer->root.rescued = (JsonValue){0};
    if (rest->present[row] &&
        json_validate(column_bytes(rest, row), &writer->root.rescued, error) != STATUS_OK) {
        return error_prefix(error, "its " COLUMN_NAME_REST);
    }
    append_object(&(Writing){writer, batch, row, out}, &writer->root);
    return STATUS_OK;
}
