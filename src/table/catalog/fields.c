/* A table's fields. One is current from the moment it is reserved, so a worker that starts afresh
 * after a crash decodes to the types that were already given out. No id is ever used twice. */
#include "base/text.h"
#include "table/catalog/steps.h"

void fields_load(Transaction *transaction, int64_t table_id, Schema *schema) {
    Rows rows = transaction_query(
        transaction,
        "SELECT id, parent_id, name, type FROM fields WHERE table_id = $1 ORDER BY place",
        WITH(as_integer(table_id)));
    while (rows_next(&rows)) {
        int32_t id = (int32_t)rows_integer(&rows);
        int32_t parent_id = (int32_t)rows_integer(&rows);
        const char *name = rows_text(&rows);
        int32_t parent = parent_id == 0 ? FIELD_NONE : schema_find_id(schema, parent_id);
        ColumnType type = COLUMN_STRUCT;
        if (!column_type_from_name(rows_text(&rows), &type) ||
            (parent_id != 0 &&
             (parent == FIELD_NONE || schema->fields[parent].type != COLUMN_STRUCT))) {
            transaction_fail(transaction, STATUS_CORRUPT,
                             "the catalog's entry for field \"%s\" is damaged",
                             text_excerpt(slice_of_string(name)).text);
        } else {
            schema_add(schema, parent, slice_of_string(name), type, id);
        }
    }
}

Status catalog_load_schema(Catalog *catalog, int64_t table_id, Schema *schema, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    *schema = (Schema){0};
    fields_load(&transaction, table_id, schema);
    if (transaction_end(&transaction) != STATUS_OK) {
        schema_free(schema);
    }
    return transaction.status;
}

static int32_t take_id(Transaction *transaction, int64_t table_id) {
    int64_t id = transaction_integer(
        transaction,
        "UPDATE tables SET last_field_id = last_field_id + 1 WHERE id = $1 RETURNING last_field_id",
        WITH(as_integer(table_id)));
    if (id == 0) {
        transaction_fail(transaction, STATUS_NOT_FOUND, "the table no longer exists");
    }
    return (int32_t)id;
}

Status catalog_take_field_id(Catalog *catalog, int64_t table_id, int32_t *field_id, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    *field_id = take_id(&transaction, table_id);
    return transaction_end(&transaction);
}

static void fail_as_changed(Transaction *transaction, const Field *field) {
    transaction_fail(transaction, STATUS_CONFLICT,
                     "column \"%s\" has been changed by another worker",
                     text_excerpt(slice_of_string(field->path)).text);
}

static void require_current(Transaction *transaction, const Schema *current, const Field *field) {
    int32_t position = schema_find_id(current, field->id);
    if (position == FIELD_NONE || current->fields[position].type != field->type) {
        fail_as_changed(transaction, field);
    }
}

void fields_require_current(Transaction *transaction, int64_t table_id, const Schema *schema) {
    Schema current = {0};
    fields_load(transaction, table_id, &current);
    for (size_t i = 0; i < schema->count; i++) {
        require_current(transaction, &current, &schema->fields[i]);
    }
    schema_free(&current);
}

static int32_t parent_id_of(const Schema *schema, const Field *field) {
    return field->parent == FIELD_NONE ? 0 : schema->fields[field->parent].id;
}

/* Returns whether the field is new to the table. */
static bool register_field(Transaction *transaction, int64_t table_id, const Schema *current,
                           int32_t parent_id, Field *field) {
    int32_t position = schema_find_path(current, field->path);
    if (position != FIELD_NONE) {
        const Field *other = &current->fields[position];
        if (other->type != field->type || strcmp(other->name, field->name) != 0 ||
            parent_id_of(current, other) != parent_id) {
            fail_as_changed(transaction, field);
        }
        field->id = other->id;
        return false;
    }
    field->id = take_id(transaction, table_id);
    /* A field's place is its first id. */
    transaction_run(transaction, "INSERT INTO fields VALUES ($1, $2, $2, $3, $4, $5)",
                    WITH(as_integer(table_id), as_integer(field->id), as_integer(parent_id),
                         as_text(field->name), as_text(column_type_name(field->type))));
    return true;
}

bool fields_register(Transaction *transaction, int64_t table_id, Schema *schema) {
    Schema current = {0};
    fields_load(transaction, table_id, &current);
    size_t added = 0;
    for (size_t i = 0; i < schema->count && transaction_ok(transaction); i++) {
        Field *field = &schema->fields[i];
        if (field->id != 0) {
            require_current(transaction, &current, field);
        } else {
            added +=
                register_field(transaction, table_id, &current, parent_id_of(schema, field), field);
        }
    }
    if (added > 0 && current.count + added > MAX_OF(schema->count, (size_t)SCHEMA_MAX_FIELDS)) {
        transaction_fail(transaction, STATUS_CONFLICT,
                         "another worker has taken the last of the table's %d columns",
                         SCHEMA_MAX_FIELDS);
    }
    schema_free(&current);
    return added > 0;
}

void fields_adopt_ids(Schema *schema, const Schema *registered) {
    for (size_t i = 0; i < schema->count; i++) {
        schema->fields[i].id = registered->fields[i].id;
    }
}
