/* Tables and their definitions. */
#include "base/text.h"
#include "table/catalog/steps.h"

#define SELECT_TABLES "SELECT id, uuid, owns_topic, created_us, definition FROM tables "

static void read_table(Rows *rows, Arena *arena, Table *table) {
    Transaction *transaction = rows->transaction;
    table->id = rows_integer(rows);
    table->uuid = rows_uuid(rows);
    table->owns_topic = rows_integer(rows) != 0;
    table->created_us = rows_integer(rows);
    const char *assumed =
        map_get(&transaction->catalog->assumed, slice_of(&table->id, sizeof table->id));
    if (transaction_ok(transaction)) {
        transaction->status =
            table_definition_from_json(assumed != NULL ? assumed : rows_text(rows), arena,
                                       &table->definition, transaction->error);
    }
}

Status catalog_create_table(Catalog *catalog, Table *table, Schema *schema, const LedgerSpan *start,
                            size_t start_count, Error *error) {
    const TableDefinition *definition = &table->definition;
    Arena arena = {0};
    Schema registered = schema_copy(schema);
    for (size_t i = 0; i < registered.count; i++) {
        registered.fields[i].id = 0;
    }

    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    drops_require_none(&transaction, definition->project, definition->name);
    Table created = *table;
    created.uuid = uuid_random();
    created.created_us = transaction_now_us(&transaction);
    created.id = transaction_integer(
        &transaction,
        "UPDATE varve_catalog SET last_table_id = last_table_id + 1 RETURNING last_table_id",
        NO_PARAMETERS);
    if (!transaction_run(&transaction,
                         "INSERT INTO tables VALUES ($1, $2, $3, $4, $5, $6, $7, 0, 0) ON CONFLICT "
                         "DO NOTHING RETURNING 1",
                         WITH(as_integer(created.id), as_uuid(created.uuid),
                              as_text(definition->project), as_text(definition->name),
                              as_text(table_definition_to_json(definition, &arena)),
                              as_integer(table->owns_topic), as_integer(created.created_us)))) {
        transaction_fail(&transaction, STATUS_EXISTS, "project \"%s\" already has a table \"%s\"",
                         definition->project, definition->name);
    }
    fields_register(&transaction, created.id, &registered);
    ledger_append(&transaction, created.id, 0, (LedgerSpanList){start, start_count});
    if (transaction_end(&transaction) == STATUS_OK) {
        *table = created;
        fields_adopt_ids(schema, &registered);
    }
    schema_free(&registered);
    arena_free(&arena);
    return transaction.status;
}

bool definition_store(Transaction *transaction, int64_t table_id,
                      const TableDefinition *definition) {
    Arena arena = {0};
    bool differs = transaction_run(
        transaction,
        "UPDATE tables SET definition = $2 WHERE id = $1 AND definition <> $2 RETURNING 1",
        WITH(as_integer(table_id), as_text(table_definition_to_json(definition, &arena))));
    arena_free(&arena);
    return differs;
}

Status catalog_update_definition(Catalog *catalog, int64_t table_id,
                                 const TableDefinition *definition, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    revision_current(&transaction, table_id);
    if (definition_store(&transaction, table_id, definition)) {
        revision_raise(&transaction, table_id);
    }
    return transaction_end(&transaction);
}

void catalog_assume_definition(Catalog *catalog, int64_t table_id,
                               const TableDefinition *definition) {
    const char *json = table_definition_to_json(definition, &catalog->arena);
    map_put(&catalog->assumed, slice_of(&table_id, sizeof table_id),
            arena_string(&catalog->arena, json));
}

static void fail_as_unknown(Transaction *transaction, const char *project, const char *name,
                            Arena *arena) {
    const char **names = NULL;
    size_t count = 0;
    size_t capacity = 0;
    Rows rows = transaction_query(transaction,
                                  "SELECT name FROM tables WHERE project = $1 ORDER BY lower(name)",
                                  WITH(as_text(project)));
    while (rows_next(&rows)) {
        names = arena_grow(arena, names, &capacity, count + 1, sizeof *names);
        names[count++] = arena_string(arena, rows_text(&rows));
    }
    if (!transaction_ok(transaction)) {
        return;
    }
    transaction_fail(transaction, STATUS_NOT_FOUND, "project \"%s\" has no table \"%s\"", project,
                     text_excerpt(slice_of_string(name)).text);
    const char *nearest = text_nearest(name, names, count);
    if (nearest != NULL) {
        error_hint(transaction->error, "did you mean \"%s\"?", nearest);
    } else if (count > 0) {
        error_hint(transaction->error, "`varve table list` shows the tables");
    } else {
        error_hint(transaction->error,
                   "it has no tables yet; `varve import` makes one from a file");
    }
}

Status catalog_find_table(Catalog *catalog, const char *project, const char *name, Arena *arena,
                          Table *table, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows =
        transaction_query(&transaction, SELECT_TABLES "WHERE project = $1 AND " IS_NAMED_BY_2,
                          WITH(as_text(project), as_text(name)));
    if (rows_next(&rows)) {
        read_table(&rows, arena, table);
    } else {
        fail_as_unknown(&transaction, project, name, arena);
    }
    return transaction_end(&transaction);
}

Status catalog_list_tables(Catalog *catalog, const char *project, Arena *arena, TableList *tables,
                           Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(
        &transaction,
        SELECT_TABLES "WHERE project = coalesce($1, project) ORDER BY lower(name), project",
        WITH(as_text(project)));
    Table *items = NULL;
    size_t count = 0;
    size_t capacity = 0;
    while (rows_next(&rows)) {
        items = arena_grow(arena, items, &capacity, count + 1, sizeof *items);
        read_table(&rows, arena, &items[count++]);
    }
    *tables = (TableList){items, count};
    return transaction_end(&transaction);
}
