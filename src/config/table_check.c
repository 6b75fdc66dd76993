/* The rules that a table's definition must keep. */
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "config/column_names.h"
#include "config/field_path.h"
#include "config/table_definition.h"
#include "config/topic_definition.h"

enum {
    MAX_NAME_BYTES = 100,
    MAX_COLUMN_NAME_BYTES = 255,
    MAX_DECLARED_COLUMNS = 900,
    MAX_PATH_STEPS = 16
};

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

Status plain_name_check(const char *kind, const char *name, Error *error) {
    size_t size = strlen(name);
    if (size <= MAX_NAME_BYTES && strspn(name, LETTERS_AND_DIGITS) > 0 &&
        strspn(name, LETTERS_AND_DIGITS "_-") == size) {
        return STATUS_OK;
    }
    error_set(error, STATUS_USAGE, "\"%s\" is not a valid %s name",
              text_excerpt(slice_of(name, size)).text, kind);
    return error_hint(error,
                      "use up to %d letters, digits, '_' and '-', starting with a letter or digit",
                      MAX_NAME_BYTES);
}

static bool is_named(Slice name, const char *other) {
    return text_equal_ignoring_case(name, slice_of_string(other));
}

static Status check_column_name(Slice name, Error *error) {
    bool has_control = false;
    for (size_t i = 0; i < name.size; i++) {
        has_control |= name.data[i] < ' ';
    }
    if (name.size == 0 || name.size > MAX_COLUMN_NAME_BYTES || has_control ||
        !utf8_is_valid(name)) {
        return error_set(error, STATUS_USAGE, "a name must be 1 to %d bytes of printable text",
                         MAX_COLUMN_NAME_BYTES);
    }
    return STATUS_OK;
}

static Status refuse_reserved(Error *error) {
    return error_set(error, STATUS_USAGE,
                     "the name is reserved for a column that Varve fills itself");
}

static Status check_attribute_name(const TableIndex *index, size_t position, Error *error) {
    const Attribute *attribute = &index->attributes[position];
    Slice name = slice_of_string(attribute->name);
    if (check_column_name(name, error) != STATUS_OK) {
        return error->status;
    }
    if (strchr(attribute->name, '.') != NULL) {
        error_set(error, STATUS_USAGE,
                  "the name contains a dot, but an attribute is a top-level column");
        return error_hint(error, "give it a plain name, and the dotted path as its field");
    }
    bool is_record_time = attribute->type == ATTRIBUTE_TIMEWINDOW &&
                          slice_is(name, FIELD_RECORD_TIMESTAMP) && attribute->field != NULL &&
                          slice_is(name, attribute->field);
    if (column_name_is_reserved(name) && !is_record_time) {
        refuse_reserved(error);
        return error_hint(error, "give the attribute another name, and keep this one as its field");
    }
    for (size_t i = 0; i < position; i++) {
        if (is_named(name, index->attributes[i].name)) {
            return error_set(
                error, STATUS_USAGE,
                "the name clashes with attribute \"%s\"; letter case does not tell names apart",
                index->attributes[i].name);
        }
    }
    return STATUS_OK;
}

static Status parse_path(const char *text, Arena *arena, FieldPath *path, Error *error) {
    if (field_path_parse(text, arena, path, error) != STATUS_OK) {
        return error->status;
    }
    if (!utf8_is_valid(slice_of_string(text))) {
        return error_set(error, STATUS_USAGE, "the field's name is not UTF-8");
    }
    if (path->step_count > MAX_PATH_STEPS) {
        return error_set(error, STATUS_USAGE, "the field is nested more than %d deep",
                         MAX_PATH_STEPS);
    }
    return STATUS_OK;
}

static Status check_source(const TableDefinition *definition, AttributeType type, const char *field,
                           Arena *arena, Error *error) {
    static const char *const record_fields[ATTRIBUTE_BOOL + 1] = {
        [ATTRIBUTE_TIMEWINDOW] = FIELD_RECORD_TIMESTAMP,
        [ATTRIBUTE_STRING] = FIELD_RECORD_KEY,
        [ATTRIBUTE_INT] = FIELD_RECORD_PARTITION};
    if (field == NULL) {
        return error_set(error, STATUS_USAGE, "%s",
                         type == ATTRIBUTE_HERETILE ? "a heretile needs both lat and lon"
                                                    : "it has no field");
    }
    for (size_t i = 0; i < COUNT_OF(record_fields); i++) {
        if (record_fields[i] != NULL && strcmp(field, record_fields[i]) == 0) {
            return i == type ? STATUS_OK
                             : error_set(error, STATUS_USAGE, "the record's %s suits only type %s",
                                         field, attribute_type_names[i]);
        }
    }
    if (definition->format == RECORD_FORMAT_RAW) {
        error_set(error, STATUS_USAGE,
                  "a raw table does not read values, so it has no field \"%s\"", field);
        return error_hint(error,
                          "its attributes can have the fields _timestamp, _key and _partition");
    }
    FieldPath path;
    if (parse_path(field, arena, &path, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < definition->index.count; i++) {
        const Attribute *other = &definition->index.attributes[i];
        bool stands_in = path.step_count == 1 && other->field != NULL &&
                         is_named(path.steps[0].name, other->field);
        if (is_named(path.steps[0].name, other->name) && !stands_in) {
            error_set(error, STATUS_USAGE,
                      "its field \"%s\" clashes with the name of attribute \"%s\"", field,
                      other->name);
            return error_hint(error, "give that attribute a name that no other field has");
        }
    }
    return STATUS_OK;
}

static Status check_window(const Attribute *attribute, Error *error) {
    UnitText duration = units_duration_text(attribute->duration_us);
    if (attribute->duration_us < US_PER_MINUTE) {
        error_set(error, STATUS_USAGE, "a timewindow of %s is under a minute", duration.text);
        return error_hint(error,
                          "rows keep their exact time whatever the window; 10m suits most tables");
    }
    if (US_PER_DAY % attribute->duration_us != 0) {
        error_set(error, STATUS_USAGE, "a timewindow of %s does not divide a day", duration.text);
        return error_hint(error,
                          "parts hold one day each; take 1m, 5m, 10m, 15m, 30m, 1h, 6h or 1d, say");
    }
    InstantParser *parser = NULL;
    Status status = instant_parser_new(&attribute->spelling, &parser, error);
    instant_parser_free(parser);
    return status;
}

static Status check_attribute(const TableDefinition *definition, size_t position, Arena *arena,
                              Error *error) {
    const Attribute *attribute = &definition->index.attributes[position];
    if (attribute->type == ATTRIBUTE_HERETILE) {
        if (attribute->zoom < 0 || attribute->zoom > HERETILE_MAX_ZOOM) {
            return error_set(error, STATUS_USAGE, "zoom %d is not from 0 to %d", attribute->zoom,
                             HERETILE_MAX_ZOOM);
        }
        if (check_source(definition, attribute->type, attribute->lat, arena, error) != STATUS_OK) {
            return error->status;
        }
        return check_source(definition, attribute->type, attribute->lon, arena, error);
    }
    if (attribute->type == ATTRIBUTE_TIMEWINDOW && check_window(attribute, error) != STATUS_OK) {
        return error->status;
    }
    return check_source(definition, attribute->type, attribute->field, arena, error);
}

static Status check_index(const TableDefinition *definition, Arena *arena, Error *error) {
    const TableIndex *index = &definition->index;
    size_t window_count = 0;
    for (size_t i = 0; i < index->count; i++) {
        window_count += index->attributes[i].type == ATTRIBUTE_TIMEWINDOW;
    }
    if (window_count == 0) {
        error_set(error, STATUS_USAGE, "the index has no timewindow attribute");
        return error_hint(error,
                          "add one, such as {name: eventTime, type: timewindow, duration: 10m}");
    }
    if (window_count > 1 || index->attributes[0].type != ATTRIBUTE_TIMEWINDOW) {
        return error_set(error, STATUS_USAGE,
                         "the index must have one timewindow attribute, as its first");
    }
    for (size_t i = 0; i < index->count; i++) {
        if (check_attribute_name(index, i, error) != STATUS_OK) {
            return error_prefix(error, "attribute \"%s\"", index->attributes[i].name);
        }
    }
    for (size_t i = 0; i < index->count; i++) {
        if (check_attribute(definition, i, arena, error) != STATUS_OK) {
            return error_prefix(error, "attribute \"%s\"", index->attributes[i].name);
        }
    }
    return STATUS_OK;
}

/* Two paths clash if one is or holds the other, or if they spell a struct in different cases. */
static bool paths_clash(const FieldPath *a, const FieldPath *b) {
    for (size_t i = 0; i < a->step_count && i < b->step_count; i++) {
        if (!slice_equal(a->steps[i].name, b->steps[i].name)) {
            return text_equal_ignoring_case(a->steps[i].name, b->steps[i].name);
        }
    }
    return true;
}

/* `paths` holds those of the columns before `position`, and gets this one's. */
static Status check_column(const TableDefinition *definition, size_t position, FieldPath *paths,
                           Arena *arena, Error *error) {
    const DeclaredColumn *column = &definition->columns[position];
    FieldPath *path = &paths[position];
    if (column->type == COLUMN_INT || column->type == COLUMN_BINARY ||
        column->type == COLUMN_STRUCT) {
        return error_set(error, STATUS_USAGE, "type %s cannot be declared",
                         column_type_name(column->type));
    }
    if (parse_path(column->path, arena, path, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < path->step_count; i++) {
        if (path->steps[i].name.data == NULL) {
            return error_set(error, STATUS_USAGE,
                             "an array is one json column, so its elements cannot be declared");
        }
        if (check_column_name(path->steps[i].name, error) != STATUS_OK) {
            return error->status;
        }
    }
    if (column_name_is_reserved(path->steps[0].name)) {
        return refuse_reserved(error);
    }
    for (size_t i = 0; i < definition->index.count; i++) {
        const char *name = definition->index.attributes[i].name;
        if (is_named(path->steps[0].name, name)) {
            error_set(error, STATUS_USAGE, "it clashes with attribute \"%s\"", name);
            return error_hint(
                error,
                "an attribute is already a column of its own type; leave it out of the columns");
        }
    }
    for (size_t i = 0; i < position; i++) {
        if (paths_clash(&paths[i], path)) {
            return error_set(error, STATUS_USAGE, "it clashes with column \"%s\"", paths[i].text);
        }
    }
    return STATUS_OK;
}

static Status check_columns(const TableDefinition *definition, Arena *arena, Error *error) {
    if (definition->column_count > 0 && definition->format == RECORD_FORMAT_RAW) {
        return error_set(error, STATUS_USAGE,
                         "a raw table does not read values, so it cannot declare columns");
    }
    if (definition->column_count > MAX_DECLARED_COLUMNS) {
        return error_set(error, STATUS_USAGE, "more than %d columns are declared",
                         MAX_DECLARED_COLUMNS);
    }
    FieldPath *paths = arena_zeroed(arena, definition->column_count + 1, sizeof *paths);
    for (size_t i = 0; i < definition->column_count; i++) {
        if (check_column(definition, i, paths, arena, error) != STATUS_OK) {
            return error_prefix(error, "column \"%s\"", definition->columns[i].path);
        }
    }
    return STATUS_OK;
}

static Status check_basics(const TableDefinition *definition, Error *error) {
    if (plain_name_check("project", definition->project, error) != STATUS_OK ||
        plain_name_check("table", definition->name, error) != STATUS_OK ||
        topic_name_check(definition->topic, error) != STATUS_OK) {
        return error->status;
    }
    if (strncasecmp(definition->name, "sqlite_", strlen("sqlite_")) == 0) {
        return error_set(error, STATUS_USAGE,
                         "names that start with sqlite_ are reserved by the SQL engine");
    }
    if (definition->flush_window_us <= 0 || definition->flush_window_us > US_PER_DAY) {
        return error_set(error, STATUS_USAGE,
                         "aggregation.window-seconds must be more than 0 and at most a day");
    }
    for (size_t i = 0; i < definition->reject_rule_count; i++) {
        const RejectRule *rule = &definition->reject_rules[i];
        if (!utf8_is_valid(slice_of_string(rule->when)) ||
            !utf8_is_valid(slice_of_string(rule->reason))) {
            return error_set(error, STATUS_USAGE, "reject rule %zu is not UTF-8", i + 1);
        }
    }
    return STATUS_OK;
}

Status table_definition_check(const TableDefinition *definition, Error *error) {
    Arena arena = {0};
    bool is_valid = check_basics(definition, error) == STATUS_OK &&
                    check_index(definition, &arena, error) == STATUS_OK &&
                    check_columns(definition, &arena, error) == STATUS_OK;
    arena_free(&arena);
    return is_valid ? STATUS_OK : table_definition_blame(definition, error);
}
