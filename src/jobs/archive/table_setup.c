/* Creates tables, and brings stored ones in line with their definitions. */
#include "base/fault.h"
#include "base/logging.h"
#include "jobs/archive/archiver.h"
#include "jobs/archive/catch_up.h"
#include "jobs/archive/column_change.h"
#include "jobs/rows/row_builder.h"
#include "stream/client/admin.h"
#include "table/catalog/drops.h"
#include "table/catalog/leases.h"

#define CREATION_HOLD_US (5 * US_PER_MINUTE)

/* Building rows checks what only it can: columns against the schema, rules, time zones. */
static Status complete_schema(const TableDefinition *definition, Schema *schema, Error *error) {
    RowBuilder *rows = NULL;
    if (row_builder_new(definition, schema, &rows, error) != STATUS_OK) {
        return table_definition_blame(definition, error);
    }
    schema_free(schema);
    *schema = schema_copy(&row_builder_batch(rows)->schema);
    row_builder_free(rows);
    return STATUS_OK;
}

static Status find_start(Stream *stream, const TableDefinition *definition, Arena *arena,
                         LedgerSpanList *start, Error *error) {
    TopicState topic;
    if (stream_topic_state(stream, definition->topic, arena, &topic, error) != STATUS_OK) {
        return error->status;
    }
    LedgerSpan *spans = arena_zeroed(arena, (size_t)topic.partition_count, sizeof *spans);
    *start = (LedgerSpanList){.items = spans};
    for (int32_t i = 0; i < topic.partition_count; i++) {
        int64_t offset = definition->start == TABLE_START_LATEST ? topic.partitions[i].end_offset
                                                                 : topic.partitions[i].start_offset;
        int64_t start_ms = MAX_OF(floor_divide(definition->start_us + US_PER_MS - 1, US_PER_MS), 0);
        if (definition->start == TABLE_START_AT_TIME &&
            stream_offset_at_time(stream, definition->topic, i, start_ms, &offset, error) !=
                STATUS_OK) {
            return error->status;
        }
        if (offset > 0) {
            spans[start->count++] = (LedgerSpan){.incarnation = topic.incarnation,
                                                 .partition = i,
                                                 .kind = LEDGER_BEFORE_START,
                                                 .next_offset = offset};
        }
    }
    return STATUS_OK;
}

static Status note_any_file(void *has_files, const StoreEntry *entry, Error *error) {
    (void)entry;
    (void)error;
    *(bool *)has_files = true;
    return STATUS_END;
}

static Status check_location_is_free(Store *store, const TableDefinition *definition, Arena *arena,
                                     Error *error) {
    const char *folder = arena_format(arena, "%s/%s", definition->project, definition->name);
    bool has_files = false;
    Status status = store_list(store, folder, note_any_file, &has_files, error);
    if (!has_files) {
        return status;
    }
    error_set(error, STATUS_EXISTS,
              "cannot create table \"%s\": %s has files that this catalog does not know",
              definition->name, store_locate(store, folder, arena));
    return error_hint(
        error,
        "restore or rebuild the catalog that wrote them, move them away, or choose another name");
}

static const char *creation_lease_prefix(const char *topic, Arena *arena) {
    return arena_format(arena, "create/%s/", topic);
}

Status archive_is_creating_table(Catalog *catalog, const char *topic, bool *is_creating,
                                 Error *error) {
    Arena arena = {0};
    Status status =
        catalog_has_lease(catalog, creation_lease_prefix(topic, &arena), is_creating, error);
    arena_free(&arena);
    return status;
}

/* A lease holds the topic until the table does. Describing retention makes the log look at its
 * holds afresh, and waits for any deletion that is under way. */
static Status store_table(const ArchiveContext *context, Schema *schema, Arena *arena, Table *table,
                          Error *error) {
    const TableDefinition *definition = &table->definition;
    const char *name = arena_format(arena, "%s%s", creation_lease_prefix(definition->topic, arena),
                                    uuid_text(uuid_random()).text);
    Lease hold;
    if (catalog_take_lease(context->catalog, name, CREATION_HOLD_US, &hold, error) != STATUS_OK) {
        return error->status;
    }
    DescribeRetentionResponse retention;
    LedgerSpanList start = {0};
    bool is_stored = stream_describe_retention(context->stream, definition->topic, arena,
                                               &retention, error) == STATUS_OK &&
                     find_start(context->stream, definition, arena, &start, error) == STATUS_OK &&
                     fault_check("table.create", definition->name, error) == STATUS_OK &&
                     catalog_create_table(context->catalog, table, schema, start.items, start.count,
                                          error) == STATUS_OK;
    catalog_release_lease_or_warn(context->catalog, &hold, "table");
    if (!is_stored) {
        return error->status;
    }
    logging_audit("table", "created table \"%s\" on topic \"%s\"", definition->name,
                  definition->topic);
    return STATUS_OK;
}

static Status prepare_table(const ArchiveContext *context, const TableDefinition *definition,
                            Schema *schema, Arena *arena, Error *error) {
    if (complete_schema(definition, schema, error) != STATUS_OK ||
        catalog_check_no_drop(context->catalog, definition->project, definition->name, error) !=
            STATUS_OK) {
        return error->status;
    }
    return check_location_is_free(context->store, definition, arena, error);
}

Status archive_check_new_table(const ArchiveContext *context, const TableDefinition *definition,
                               Error *error) {
    Arena arena = {0};
    Schema schema = {0};
    Status status = prepare_table(context, definition, &schema, &arena, error);
    schema_free(&schema);
    arena_free(&arena);
    return status;
}

static Status create_table(const ArchiveContext *context, Arena *arena, Table *table,
                           Error *error) {
    Schema schema = {0};
    Status status = prepare_table(context, &table->definition, &schema, arena, error);
    if (status == STATUS_OK) {
        status = store_table(context, &schema, arena, table, error);
    }
    schema_free(&schema);
    return status;
}

/* NULL unless the declaration makes a long column a double. */
static Field *field_to_widen(Schema *schema, const DeclaredColumn *declared) {
    int32_t position = schema_find_path(schema, declared->path);
    Field *field = position == FIELD_NONE ? NULL : &schema->fields[position];
    return field != NULL && field->type == COLUMN_LONG && declared->type == COLUMN_DOUBLE ? field
                                                                                          : NULL;
}

static Status widen_declared_columns(const ArchiveContext *context, const Table *table,
                                     const TableDefinition *wanted, Schema *schema, Error *error) {
    for (size_t i = 0; i < wanted->column_count; i++) {
        Field *field = field_to_widen(schema, &wanted->columns[i]);
        if (field == NULL) {
            continue;
        }
        if (table_widen_column(context->catalog, context->store, table, field->id, &field->id,
                               error) != STATUS_OK) {
            return error_prefix(error, "cannot make column \"%s\" of table \"%s\" a double",
                                field->path, wanted->name);
        }
        field->type = COLUMN_DOUBLE;
    }
    return STATUS_OK;
}

/* The stored spelling of the name is in the paths of the table's files. */
static TableDefinition spelt_as_stored(const Table *table, const TableDefinition *wanted) {
    TableDefinition updated = *wanted;
    updated.project = table->definition.project;
    updated.name = table->definition.name;
    return updated;
}

Status archive_assume_definition(Catalog *catalog, const Table *table,
                                 const TableDefinition *wanted, Arena *arena, Error *error) {
    Schema schema = {0};
    if (catalog_load_schema(catalog, table->id, &schema, error) != STATUS_OK) {
        return error->status;
    }
    /* A column that is yet to be widened goes as undeclared, and so widens when it must. */
    TableDefinition assumed = spelt_as_stored(table, wanted);
    DeclaredColumn *columns = arena_zeroed(arena, wanted->column_count, sizeof *columns);
    assumed.columns = columns;
    assumed.column_count = 0;
    for (size_t i = 0; i < wanted->column_count; i++) {
        if (field_to_widen(&schema, &wanted->columns[i]) == NULL) {
            columns[assumed.column_count++] = wanted->columns[i];
        }
    }
    Status status = complete_schema(&assumed, &schema, error);
    if (status == STATUS_OK) {
        catalog_assume_definition(catalog, table->id, &assumed);
    }
    schema_free(&schema);
    return status;
}

static Status update_table(const ArchiveContext *context, const TableDefinition *wanted,
                           Arena *arena, Table *table, Error *error) {
    if (table_definition_check_change(&table->definition, wanted, error) != STATUS_OK) {
        return error->status;
    }
    TableDefinition updated = spelt_as_stored(table, wanted);
    if (strcmp(table_definition_to_json(&table->definition, arena),
               table_definition_to_json(&updated, arena)) == 0) {
        return STATUS_OK;
    }
    Schema schema = {0};
    Status status = catalog_load_schema(context->catalog, table->id, &schema, error);
    if (status == STATUS_OK) {
        status = widen_declared_columns(context, table, &updated, &schema, error);
    }
    if (status == STATUS_OK) {
        status = complete_schema(&updated, &schema, error);
    }
    if (status == STATUS_OK) {
        status = catalog_update_definition(context->catalog, table->id, &updated, error);
    }
    if (status == STATUS_OK) {
        table->definition = updated;
        logging_audit("table", "changed the definition of table \"%s\" to %s", updated.name,
                      table_definition_to_json(&updated, arena));
    }
    schema_free(&schema);
    return status;
}

Status archive_ensure_table(const ArchiveContext *context, const TableDefinition *definition,
                            bool owns_topic, Arena *arena, Table *table, Error *error) {
    Status status = catalog_find_table(context->catalog, definition->project, definition->name,
                                       arena, table, error);
    if (status == STATUS_NOT_FOUND) {
        *table = (Table){.definition = *definition, .owns_topic = owns_topic};
        status = create_table(context, arena, table, error);
        /* Another process may have made it meanwhile. */
        Error absent;
        if (status != STATUS_EXISTS ||
            catalog_find_table(context->catalog, definition->project, definition->name, arena,
                               table, &absent) != STATUS_OK) {
            return status;
        }
    } else if (status != STATUS_OK) {
        return status;
    }
    status = update_table(context, definition, arena, table, error);
    if (status == STATUS_OK) {
        table_catch_up_or_warn(context, context->catalog, table);
    }
    return status;
}
