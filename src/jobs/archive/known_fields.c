#include "jobs/archive/known_fields.h"

void known_fields_add(KnownFields *known, const char *path, InputKind kind) {
    if (path == NULL) {
        return;
    }
    size_t count = known->count + 1;
    known->names =
        arena_grow(known->arena, known->names, &known->name_capacity, count, sizeof path);
    known->kinds =
        arena_grow(known->arena, known->kinds, &known->kind_capacity, count, sizeof kind);
    known->names[known->count] = arena_string(known->arena, path);
    known->kinds[known->count++] = kind;
}

static InputKind kind_of_column(ColumnType type) {
    if (type == COLUMN_INT || type == COLUMN_LONG || type == COLUMN_DOUBLE) {
        return INPUT_KIND_NUMBER;
    }
    return type == COLUMN_STRING ? INPUT_KIND_TEXT : INPUT_KIND_OTHER;
}

static void add_definition(KnownFields *known, const TableDefinition *definition) {
    for (size_t i = 0; i < definition->index.count; i++) {
        const Attribute *attribute = &definition->index.attributes[i];
        /* Under another name, an attribute leaves its field a column of its own. */
        bool is_text =
            attribute->type == ATTRIBUTE_STRING && strcmp(attribute->name, attribute->field) == 0;
        known_fields_add(known, attribute->field, is_text ? INPUT_KIND_TEXT : INPUT_KIND_UNKNOWN);
        known_fields_add(known, attribute->lat, INPUT_KIND_NUMBER);
        known_fields_add(known, attribute->lon, INPUT_KIND_NUMBER);
    }
    for (size_t i = 0; i < definition->column_count; i++) {
        const DeclaredColumn *column = &definition->columns[i];
        known_fields_add(known, column->path, kind_of_column(column->type));
    }
}

Status known_fields_add_table(KnownFields *known, Catalog *catalog, const Table *table,
                              Error *error) {
    add_definition(known, &table->definition);
    Schema schema = {0};
    Status status = catalog_load_schema(catalog, table->id, &schema, error);
    for (size_t i = 0; i < schema.count; i++) {
        known_fields_add(known, schema.fields[i].path, kind_of_column(schema.fields[i].type));
    }
    schema_free(&schema);
    return status;
}
