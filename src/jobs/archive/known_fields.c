#include "jobs/archive/known_fields.h"

static void add_name(FieldNames *names, const char *path, Arena *arena) {
    names->items =
        arena_grow(arena, names->items, &names->capacity, names->count + 1, sizeof *names->items);
    names->items[names->count++] = arena_string(arena, path);
}

void known_fields_add(KnownFields *known, const char *path) {
    if (path != NULL) {
        add_name(&known->all, path, known->arena);
    }
}

void known_fields_add_column(KnownFields *known, const char *path, bool is_string) {
    known_fields_add(known, path);
    if (is_string) {
        add_name(&known->strings, path, known->arena);
    }
}

static void add_definition(KnownFields *known, const TableDefinition *definition) {
    for (size_t i = 0; i < definition->index.count; i++) {
        const Attribute *attribute = &definition->index.attributes[i];
        /* Under another name, an attribute leaves its field a column of its own. */
        known_fields_add_column(known, attribute->field,
                                attribute->type == ATTRIBUTE_STRING &&
                                    strcmp(attribute->name, attribute->field) == 0);
        known_fields_add(known, attribute->lat);
        known_fields_add(known, attribute->lon);
    }
    for (size_t i = 0; i < definition->column_count; i++) {
        const DeclaredColumn *column = &definition->columns[i];
        known_fields_add_column(known, column->path, column->type == COLUMN_STRING);
    }
}

Status known_fields_add_table(KnownFields *known, Catalog *catalog, const Table *table,
                              Error *error) {
    add_definition(known, &table->definition);
    Schema schema = {0};
    Status status = catalog_load_schema(catalog, table->id, &schema, error);
    for (size_t i = 0; i < schema.count; i++) {
        const Field *field = &schema.fields[i];
        known_fields_add_column(known, field->path, field->type == COLUMN_STRING);
    }
    schema_free(&schema);
    return status;
}
