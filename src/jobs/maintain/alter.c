#include "jobs/maintain/alter.h"

#include <strings.h>

#include "base/text.h"

static Status fail_as_unknown(const Table *table, const Schema *schema, const char *column,
                              Arena *arena, Error *error) {
    const char **paths = (const char **)arena_zeroed(arena, schema->count, sizeof *paths);
    for (size_t i = 0; i < schema->count; i++) {
        paths[i] = schema->fields[i].path;
    }
    const char *nearest = text_nearest(column, paths, schema->count);
    error_set(error, STATUS_NOT_FOUND, "table \"%s\" has no column \"%s\"", table->definition.name,
              text_excerpt(slice_of_string(column)).text);
    return nearest != NULL ? error_hint(error, "did you mean \"%s\"?", nearest)
                           : error_hint(error, "`varve table describe` lists its columns");
}

/* Whether `path` is the column or, for a struct, within it. */
static bool is_about(const char *path, const Field *field) {
    size_t size = strlen(field->path);
    return strncasecmp(path, field->path, size) == 0 &&
           (path[size] == '\0' || (path[size] == '.' && field->type == COLUMN_STRUCT));
}

static Status check_allowed(const Table *table, const Field *field, const AlterRequest *request,
                            Error *error) {
    if (column_name_is_reserved(slice_of_string(field->path))) {
        return error_set(error, STATUS_USAGE, "column \"%s\" is Varve's own, and cannot be changed",
                         field->path);
    }
    for (size_t i = 0; i < table->definition.index.count; i++) {
        if (is_about(table->definition.index.attributes[i].name, field)) {
            error_set(error, STATUS_USAGE, "column \"%s\" is in the index of table \"%s\"",
                      field->path, table->definition.name);
            return error_hint(
                error,
                "an index is fixed once its table exists; add a second table on the same topic");
        }
    }
    if (field->type == COLUMN_STRUCT && !request->is_drop) {
        error_set(error, STATUS_USAGE, "column \"%s\" is a struct, which cannot be retyped",
                  field->path);
        return error_hint(error, "retype its members one by one");
    }
    return STATUS_OK;
}

/* The file has the last word on a definition, so it must agree beforehand. */
static Status check_configured(const Field *field, const AlterRequest *request, bool *is_declared,
                               Error *error) {
    const TableDefinition *configured = request->configured;
    *is_declared = configured == NULL && !request->is_drop;
    for (size_t i = 0; configured != NULL && i < configured->column_count; i++) {
        const DeclaredColumn *declared = &configured->columns[i];
        if (!is_about(declared->path, field)) {
            continue;
        }
        if (request->is_drop || declared->type != request->new_type) {
            error_set(error, STATUS_USAGE, "column \"%s\" is declared as a %s", declared->path,
                      column_type_name(declared->type));
            error_hint(error, "%s it under `columns:` first, and then run this command again",
                       request->is_drop ? "remove" : "change");
            return table_definition_blame(configured, error);
        }
        *is_declared = true;
    }
    return STATUS_OK;
}

static const TableDefinition *definition_after(const Table *table, const Field *field,
                                               const AlterPlan *plan, Arena *arena) {
    const TableDefinition *before = &table->definition;
    TableDefinition *after = arena_zeroed(arena, 1, sizeof *after);
    DeclaredColumn *columns = arena_zeroed(arena, before->column_count + 1, sizeof *columns);
    *after = *before;
    after->columns = columns;
    after->column_count = 0;
    for (size_t i = 0; i < before->column_count; i++) {
        if (!is_about(before->columns[i].path, field)) {
            columns[after->column_count++] = before->columns[i];
        }
    }
    if (plan->is_declared) {
        columns[after->column_count++] = (DeclaredColumn){plan->column, plan->change.new_type};
    }
    return after;
}

static Status plan_for(const Table *table, const Field *field, const AlterRequest *request,
                       Arena *arena, AlterPlan *plan, Error *error) {
    plan->change = (ColumnChange){.table = table,
                                  .field_id = field->id,
                                  .is_drop = request->is_drop,
                                  .new_type = request->new_type};
    plan->column = arena_string(arena, field->path);
    plan->old_type = field->type;
    plan->is_done_already = !request->is_drop && field->type == request->new_type;
    if (check_allowed(table, field, request, error) != STATUS_OK ||
        check_configured(field, request, &plan->is_declared, error) != STATUS_OK) {
        return error->status;
    }
    plan->change.definition = definition_after(table, field, plan, arena);
    /* Not every name that a record can have can be declared. */
    Error ignored;
    if (table_definition_check(plan->change.definition, &ignored) != STATUS_OK) {
        plan->is_declared = false;
        plan->change.definition = definition_after(table, field, plan, arena);
    }
    return STATUS_OK;
}

Status alter_plan(const ArchiveContext *context, const Table *table, const AlterRequest *request,
                  Arena *arena, AlterPlan *plan, Error *error) {
    Schema schema = {0};
    if (catalog_load_schema(context->catalog, table->id, &schema, error) != STATUS_OK) {
        return error->status;
    }
    int32_t position = schema_find_path(&schema, request->column);
    Status status = position == FIELD_NONE
                        ? fail_as_unknown(table, &schema, request->column, arena, error)
                        : plan_for(table, &schema.fields[position], request, arena, plan, error);
    schema_free(&schema);
    return status;
}

static Status keep_lease(void *lease, Error *error) {
    return table_lease_keep(lease, error);
}

Status alter_run(const ArchiveContext *context, const AlterPlan *plan, bool is_dry_run,
                 Cancellation cancellation, ColumnOutcome *outcome, Error *error) {
    ColumnChange change = plan->change;
    TableLease lease =
        table_lease_new(context->catalog, TABLE_LEASE_MERGE, change.table->uuid, cancellation);
    change.lease = &lease.lease;
    change.memory_bytes = context->memory_bytes / 2; /* a changed column is held twice */
    change.proceed = keep_lease;
    change.context = &lease;
    if (is_dry_run) {
        return column_change_survey(context->catalog, context->store, &change, outcome, error);
    }
    Status status = table_lease_take(&lease, true, error);
    if (status == STATUS_OK) {
        status = column_change_apply(context->catalog, context->store, &change, outcome, error);
    }
    table_lease_release(&lease);
    return status;
}
