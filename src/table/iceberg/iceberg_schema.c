#include "table/iceberg/iceberg_schema.h"

#include <stdlib.h>

#include "base/text.h"

static const char *const type_names[] = {
    [COLUMN_BOOL] = "boolean",
    [COLUMN_INT] = "int",
    [COLUMN_LONG] = "long",
    [COLUMN_DOUBLE] = "double",
    [COLUMN_TIMESTAMP] = "timestamptz",
    [COLUMN_STRING] = "string",
    [COLUMN_JSON] = "string",
    [COLUMN_BINARY] = "binary",
};

/* Iceberg's own metadata columns. Spark refuses to read a table's column that has such a name. */
static const char *const reserved_names[] = {"_partition",
                                             "_file",
                                             "_pos",
                                             "_deleted",
                                             "_spec_id",
                                             "_row_id",
                                             "_last_updated_sequence_number"};

/* `wanted`, with underscores added until no column has the name. */
static json_t *unused_name(const Schema *schema, const char *wanted) {
    Buffer name = {0};
    buffer_append_string(&name, wanted);
    while (schema_find_path(schema, buffer_string(&name)) != FIELD_NONE) {
        buffer_append_byte(&name, '_');
    }
    json_t *json = json_string(buffer_string(&name));
    buffer_free(&name);
    return json;
}

static json_t *field_name(const Schema *schema, const Field *field) {
    bool is_reserved = text_position(field->path, reserved_names, COUNT_OF(reserved_names)) <
                       COUNT_OF(reserved_names);
    return is_reserved ? unused_name(schema, field->name) : json_string(field->name);
}

json_t *iceberg_schema_fields(const Schema *schema) {
    /* The members of the top level, and then of each field. Going backwards, a struct is complete
     * when its turn comes. */
    json_t **members = memory_zeroed(schema->count + 1, sizeof(json_t *));
    for (size_t i = schema->count; i > 0; i--) {
        const Field *field = &schema->fields[i - 1];
        if (field->type == COLUMN_STRUCT && members[i] == NULL) {
            continue;
        }
        json_t *type = field->type == COLUMN_STRUCT
                           ? json_pack("{ss so}", "type", "struct", "fields", members[i])
                           : json_string(type_names[field->type]);
        json_t **siblings = &members[field->parent + 1];
        if (*siblings == NULL) {
            *siblings = json_array();
        }
        int result = json_array_insert_new(*siblings, 0,
                                           json_pack("{si so sb so}", "id", field->id, "name",
                                                     field_name(schema, field), "required", 0,
                                                     "type", type));
        ASSERT(result == 0);
    }
    json_t *fields = members[0];
    free(members);
    return fields;
}

json_t *iceberg_partition_fields(const Schema *schema, const char *time_column) {
    int32_t position = schema_find_path(schema, time_column);
    ASSERT(position != FIELD_NONE);
    return json_pack("[{so ss si si}]", "name", unused_name(schema, "event_day"), "transform",
                     "day", "source-id", schema->fields[position].id, "field-id",
                     PARTITION_FIELD_ID);
}
