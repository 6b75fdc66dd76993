#include "format/decode/avro_schema.h"

#include <jansson.h>

#include "base/map.h"
#include "base/text.h"

enum { MAX_NAME_BYTES = 1024, MAX_NESTING = 256 };

static const char *const kind_names[AVRO_UNION] = {
    [AVRO_NULL] = "null",    [AVRO_BOOLEAN] = "boolean", [AVRO_INT] = "int",
    [AVRO_LONG] = "long",    [AVRO_FLOAT] = "float",     [AVRO_DOUBLE] = "double",
    [AVRO_BYTES] = "bytes",  [AVRO_STRING] = "string",   [AVRO_FIXED] = "fixed",
    [AVRO_ENUM] = "enum",    [AVRO_ARRAY] = "array",     [AVRO_MAP] = "map",
    [AVRO_RECORD] = "record"};

static const AvroType primitives[] = {
    {.kind = AVRO_NULL},  {.kind = AVRO_BOOLEAN}, {.kind = AVRO_INT},   {.kind = AVRO_LONG},
    {.kind = AVRO_FLOAT}, {.kind = AVRO_DOUBLE},  {.kind = AVRO_BYTES}, {.kind = AVRO_STRING}};

static const struct {
    const char *name;
    AvroKind kind;
    AvroLogical logical;
    int32_t scale;
    size_t size_bytes; /* that a fixed must have; or 0 */
} logical_types[] = {
    {"date", AVRO_INT, AVRO_DATE, 0, 0},
    {"time-millis", AVRO_INT, AVRO_TIME, 3, 0},
    {"time-micros", AVRO_LONG, AVRO_TIME, 6, 0},
    {"timestamp-millis", AVRO_LONG, AVRO_TIMESTAMP, 3, 0},
    {"timestamp-micros", AVRO_LONG, AVRO_TIMESTAMP, 6, 0},
    {"timestamp-nanos", AVRO_LONG, AVRO_TIMESTAMP, 9, 0},
    {"local-timestamp-millis", AVRO_LONG, AVRO_LOCAL_TIMESTAMP, 3, 0},
    {"local-timestamp-micros", AVRO_LONG, AVRO_LOCAL_TIMESTAMP, 6, 0},
    {"local-timestamp-nanos", AVRO_LONG, AVRO_LOCAL_TIMESTAMP, 9, 0},
    {"decimal", AVRO_BYTES, AVRO_DECIMAL, 0, 0},
    {"decimal", AVRO_FIXED, AVRO_DECIMAL, 0, 0},
    {"big-decimal", AVRO_BYTES, AVRO_BIG_DECIMAL, 0, 0},
    {"uuid", AVRO_FIXED, AVRO_UUID, 0, 16},
    {"duration", AVRO_FIXED, AVRO_DURATION, 0, 12},
};

/* Functions that give a type give NULL on failure, with the reason in `error`. */
typedef struct {
    Arena *arena;
    Map named; /* by full name */
    Buffer scratch;
    int nesting;
    Error *error;
} Parser;

static const AvroType *parse_type(Parser *parser, const json_t *node, Slice space);

static const AvroType *refuse(Parser *parser, const char *problem) {
    error_set(parser->error, STATUS_INVALID, "%s", problem);
    return NULL;
}

/* Null unless it is a string that could be a name. */
static Slice name_of(const json_t *node) {
    return json_is_string(node) && json_string_length(node) <= MAX_NAME_BYTES
               ? slice_of(json_string_value(node), json_string_length(node))
               : (Slice){0};
}

static Slice keep_quoted(Parser *parser, Slice name) {
    parser->scratch.size = 0;
    text_append_json(&parser->scratch, name);
    return slice_of(arena_copy(parser->arena, buffer_slice(&parser->scratch)),
                    parser->scratch.size);
}

/* In the parser's scratch. A leading dot stands for no namespace. */
static Slice qualify(Parser *parser, Slice name, Slice space) {
    Buffer *full = &parser->scratch;
    full->size = 0;
    if (space.size > 0 && memchr(name.data, '.', name.size) == NULL) {
        buffer_append_format(full, "%.*s.", SLICE_PRINTF(space));
    }
    size_t skipped = name.size > 0 && name.data[0] == '.';
    buffer_append(full, name.data + skipped, name.size - skipped);
    return buffer_slice(full);
}

static AvroKind kind_named(Slice name) {
    AvroKind kind = AVRO_NULL;
    while (kind < AVRO_UNION && !slice_is(name, kind_names[kind])) {
        kind++;
    }
    return slice_is(name, "error") ? AVRO_RECORD : kind;
}

static const AvroType *find_named(Parser *parser, Slice name, Slice space) {
    if (kind_named(name) < COUNT_OF(primitives)) {
        return &primitives[kind_named(name)];
    }
    const AvroType *type = map_get(&parser->named, qualify(parser, name, space));
    /* Java also finds a name that has no namespace from within one. */
    type = type != NULL ? type : map_get(&parser->named, name);
    if (type == NULL) {
        error_set(parser->error, STATUS_INVALID, "type \"%s\" is not defined",
                  text_excerpt(name).text);
    }
    return type;
}

/* Sets `*space` to the type's namespace. A name that is defined again, as two references may do,
 * means the newer type from there on. */
static bool define(Parser *parser, const json_t *node, AvroType *type, Slice *space) {
    Slice name = name_of(json_object_get(node, "name"));
    Slice given = name_of(json_object_get(node, "namespace"));
    if (name.size == 0) {
        return false;
    }
    const uint8_t *dot = memrchr(name.data, '.', name.size);
    if (dot != NULL) {
        *space = slice_between(name.data, dot);
    } else if (given.data != NULL) {
        *space = given;
    }
    Slice full = qualify(parser, name, *space);
    map_put(&parser->named, full, type);
    if (type->kind == AVRO_RECORD) {
        Arena copy = {0};
        type->full_name = keep_quoted(parser, slice_of(arena_copy(&copy, full), full.size));
        arena_free(&copy);
    }
    return true;
}

static void read_logical_type(const json_t *node, AvroType *type) {
    Slice name = name_of(json_object_get(node, "logicalType"));
    for (size_t i = 0; i < COUNT_OF(logical_types); i++) {
        size_t size_bytes = logical_types[i].size_bytes;
        if (slice_is(name, logical_types[i].name) && type->kind == logical_types[i].kind &&
            (size_bytes == 0 || size_bytes == type->size_bytes)) {
            type->logical = logical_types[i].logical;
            type->scale = logical_types[i].scale;
        }
    }
    if (type->logical == AVRO_DECIMAL) {
        json_int_t precision = json_integer_value(json_object_get(node, "precision"));
        const json_t *scale = json_object_get(node, "scale");
        json_int_t digits = json_integer_value(scale);
        bool is_valid = precision > 0 && precision <= INT32_MAX && digits >= 0 &&
                        digits <= precision && (scale == NULL || json_is_integer(scale));
        type->logical = is_valid ? AVRO_DECIMAL : AVRO_PLAIN;
        type->scale = is_valid ? (int32_t)digits : 0;
    }
}

static AvroMember *add_members(Parser *parser, const json_t *list, AvroType *type) {
    type->member_count = json_array_size(list);
    AvroMember *members = arena_zeroed(parser->arena, type->member_count, sizeof *members);
    type->members = members;
    return members;
}

static const AvroType *parse_named_members(Parser *parser, const json_t *node, Slice space,
                                           AvroType *type) {
    bool is_record = type->kind == AVRO_RECORD;
    const json_t *list = json_object_get(node, is_record ? "fields" : "symbols");
    if (!json_is_array(list)) {
        return refuse(parser, is_record ? "a record has no fields" : "an enum has no symbols");
    }
    AvroMember *members = add_members(parser, list, type);
    for (size_t i = 0; i < type->member_count; i++) {
        const json_t *item = json_array_get(list, i);
        Slice name = name_of(is_record ? json_object_get(item, "name") : item);
        if (name.data == NULL) {
            return refuse(parser, "a field or symbol has no name, or one over 1,024 bytes");
        }
        members[i].name = keep_quoted(parser, name);
        members[i].type =
            is_record ? parse_type(parser, json_object_get(item, "type"), space) : type;
        if (members[i].type == NULL) {
            return NULL;
        }
    }
    return type;
}

static const AvroType *parse_union(Parser *parser, const json_t *list, Slice space) {
    AvroType *type = arena_zeroed(parser->arena, 1, sizeof *type);
    type->kind = AVRO_UNION;
    AvroMember *branches = add_members(parser, list, type);
    size_t record_count = 0;
    for (size_t i = 0; i < type->member_count; i++) {
        branches[i].type = parse_type(parser, json_array_get(list, i), space);
        if (branches[i].type == NULL) {
            return NULL;
        }
        if (branches[i].type->kind == AVRO_UNION) {
            return refuse(parser, "a union holds another union");
        }
        record_count += branches[i].type->kind == AVRO_RECORD;
    }
    type->has_several_records = record_count > 1;
    return type;
}

static const AvroType *parse_object(Parser *parser, const json_t *node, Slice space) {
    const json_t *inner = json_object_get(node, "type");
    AvroKind kind = kind_named(name_of(inner));
    if (kind == AVRO_UNION) {
        return parse_type(parser, inner, space);
    }
    AvroType *type = arena_zeroed(parser->arena, 1, sizeof *type);
    type->kind = kind;
    if (kind == AVRO_ARRAY || kind == AVRO_MAP) {
        type->items =
            parse_type(parser, json_object_get(node, kind == AVRO_MAP ? "values" : "items"), space);
        return type->items == NULL ? NULL : type;
    }
    if (kind >= COUNT_OF(primitives) && !define(parser, node, type, &space)) {
        return refuse(parser, "a record, enum or fixed has no name, or one over 1,024 bytes");
    }
    if (kind == AVRO_RECORD || kind == AVRO_ENUM) {
        return parse_named_members(parser, node, space, type);
    }
    if (kind == AVRO_FIXED) {
        const json_t *size = json_object_get(node, "size");
        if (!json_is_integer(size) || json_integer_value(size) < 0) {
            return refuse(parser, "a fixed has no size");
        }
        type->size_bytes = (size_t)json_integer_value(size);
    }
    read_logical_type(node, type);
    return type;
}

static const AvroType *parse_type(Parser *parser, const json_t *node, Slice space) {
    if (name_of(node).size > 0) {
        return find_named(parser, name_of(node), space);
    }
    if (!json_is_object(node) && !json_is_array(node)) {
        return refuse(parser, "a type is missing");
    }
    if (parser->nesting == MAX_NESTING) {
        return refuse(parser, "its types are nested deeper than the limit of 256 levels");
    }
    parser->nesting++;
    const AvroType *type =
        json_is_array(node) ? parse_union(parser, node, space) : parse_object(parser, node, space);
    parser->nesting--;
    return type;
}

static const AvroType *parse_text(Parser *parser, Slice text) {
    json_error_t problem;
    /* The default of a bytes field may hold \u0000. */
    json_t *root =
        json_loadb((const char *)text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);
    if (root == NULL) {
        error_set(parser->error, STATUS_INVALID, "it is not JSON: %s",
                  text_excerpt(slice_of_string(problem.text)).text);
        return NULL;
    }
    const AvroType *type = parse_type(parser, root, (Slice){0});
    json_decref(root);
    return type;
}

Status avro_schema_parse(const Slice *texts, size_t count, Arena *arena, const AvroType **root,
                         Error *error) {
    Parser parser = {.arena = arena, .error = error};
    size_t parsed = 0;
    do {
        *root = parse_text(&parser, texts[parsed++]);
    } while (*root != NULL && parsed < count);
    map_free(&parser.named);
    buffer_free(&parser.scratch);
    return *root == NULL ? error->status : STATUS_OK;
}
