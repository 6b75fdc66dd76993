#include "jobs/rows/table_schema.h"

#include <stdlib.h>

static const DeclaredColumn record_columns[] = {
    {COLUMN_NAME_PARTITION, COLUMN_INT},       {COLUMN_NAME_OFFSET, COLUMN_LONG},
    {COLUMN_NAME_TIMESTAMP, COLUMN_TIMESTAMP}, {COLUMN_NAME_KEY, COLUMN_BINARY},
    {COLUMN_NAME_HEADERS, COLUMN_JSON},        {COLUMN_NAME_REST, COLUMN_JSON},
};

static const ColumnType attribute_types[] = {
    [ATTRIBUTE_TIMEWINDOW] = COLUMN_TIMESTAMP,
    [ATTRIBUTE_HERETILE] = COLUMN_LONG,
    [ATTRIBUTE_STRING] = COLUMN_STRING,
    [ATTRIBUTE_INT] = COLUMN_LONG,
    [ATTRIBUTE_BOOL] = COLUMN_BOOL,
};

static Status require_column(Schema *schema, const char *path, ColumnType type, Error *error) {
    int32_t position = schema_find_path(schema, path);
    if (position != FIELD_NONE) {
        const Field *field = &schema->fields[position];
        if (field->type == type && strcmp(field->path, path) == 0) {
            return STATUS_OK;
        }
        error_set(error, STATUS_USAGE,
                  "column \"%s\" cannot be a %s, as the table has \"%s\" as a %s", path,
                  column_type_name(type), field->path, column_type_name(field->type));
        return error_hint(error,
                          "declare the column as it is, or change it with `varve table alter TABLE "
                          "--retype %s=%s`",
                          field->path, column_type_name(type));
    }
    const char *dot = strrchr(path, '.');
    int32_t parent = FIELD_NONE;
    if (dot != NULL) {
        char *parent_path = string_format("%.*s", (int)(dot - path), path);
        Status status = require_column(schema, parent_path, COLUMN_STRUCT, error);
        parent = schema_find_path(schema, parent_path);
        free(parent_path);
        if (status != STATUS_OK) {
            return status;
        }
    }
    schema_add(schema, parent, slice_of_string(dot == NULL ? path : dot + 1), type, 0);
    return STATUS_OK;
}

static Status require_columns(Schema *schema, const DeclaredColumn *columns, size_t count,
                              Error *error) {
    Status status = STATUS_OK;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        status = require_column(schema, columns[i].path, columns[i].type, error);
    }
    return status;
}

Status table_schema_complete(Schema *schema, const TableDefinition *definition, Error *error) {
    Status status = require_columns(schema, record_columns, COUNT_OF(record_columns), error);
    if (status == STATUS_OK && table_keeps_values(definition)) {
        status = require_column(schema, COLUMN_NAME_VALUE, COLUMN_BINARY, error);
    }
    for (size_t i = 0; i < definition->index.count && status == STATUS_OK; i++) {
        const Attribute *attribute = &definition->index.attributes[i];
        status = require_column(schema, attribute->name, attribute_types[attribute->type], error);
    }
    return status == STATUS_OK
               ? require_columns(schema, definition->columns, definition->column_count, error)
               : status;
}
