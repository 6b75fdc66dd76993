#include "format/columns/schema.h"

#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"

void schema_free(Schema *schema) {
    schema_truncate(schema, 0);
    free(schema->fields);
    *schema = (Schema){0};
}

Schema schema_copy(const Schema *schema) {
    Schema copy = {0};
    for (size_t i = 0; i < schema->count; i++) {
        const Field *field = &schema->fields[i];
        schema_add(&copy, field->parent, slice_of_string(field->name), field->type, field->id);
    }
    return copy;
}

int32_t schema_add(Schema *schema, int32_t parent, Slice name, ColumnType type, int32_t id) {
    schema->fields =
        memory_grow(schema->fields, &schema->capacity, schema->count + 1, sizeof(Field));
    Field field = {.id = id,
                   .parent = parent,
                   .type = type,
                   .name = string_format("%.*s", SLICE_PRINTF(name))};
    if (parent == FIELD_NONE) {
        field.path = string_copy(field.name);
    } else {
        ASSERT((size_t)parent < schema->count && schema->fields[parent].type == COLUMN_STRUCT);
        field.path = string_format("%s.%s", schema->fields[parent].path, field.name);
    }
    schema->fields[schema->count] = field;
    return (int32_t)schema->count++;
}

void schema_truncate(Schema *schema, size_t count) {
    while (schema->count > count) {
        Field *field = &schema->fields[--schema->count];
        free(field->name);
        free(field->path);
    }
}

int32_t schema_find_id(const Schema *schema, int32_t id) {
    for (size_t i = 0; i < schema->count; i++) {
        if (schema->fields[i].id == id) {
            return (int32_t)i;
        }
    }
    return FIELD_NONE;
}

int32_t schema_find_path(const Schema *schema, const char *path) {
    for (size_t i = 0; i < schema->count; i++) {
        if (strcasecmp(schema->fields[i].path, path) == 0) {
            return (int32_t)i;
        }
    }
    return FIELD_NONE;
}
