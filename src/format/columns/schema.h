/* A table's fields as one flat list, in which a struct comes before its members. Members need
 * not be next to each other: new fields are only ever added at the end. */
#pragma once

#include "base/slice.h"
#include "config/column_names.h"
#include "config/column_type.h"

enum { SCHEMA_MAX_FIELDS = 1000, FIELD_NONE = -1 };

typedef struct {
    int32_t id;     /* the Iceberg field id, or 0 until the catalog has given one */
    int32_t parent; /* the position of the enclosing struct, or FIELD_NONE */
    ColumnType type;
    char *name;
    char *path; /* "diag.temp": the name in SQL, unique whatever the letter case */
} Field;

/* A zeroed Schema is empty. Every field is optional. */
typedef struct {
    Field *fields;
    size_t count;
    size_t capacity;
} Schema;

void schema_free(Schema *schema);
Schema schema_copy(const Schema *schema);
/* Returns the new field's position. */
int32_t schema_add(Schema *schema, int32_t parent, Slice name, ColumnType type, int32_t id);
/* Drops the fields from position `count` on. */
void schema_truncate(Schema *schema, size_t count);

/* These give a position, or FIELD_NONE. */
int32_t schema_find_id(const Schema *schema, int32_t id);
/* Ignores letter case. */
int32_t schema_find_path(const Schema *schema, const char *path);
