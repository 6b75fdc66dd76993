#include "table/catalog/drops.h"

#include "table/catalog/steps.h"

#define OF_THAT_NAME "FROM drops WHERE project = $1 AND " IS_NAMED_BY_2

Status catalog_drop_table(Catalog *catalog, int64_t table_id, const DroppedTable *dropped,
                          const Lease *lease, Error *error) {
    Transaction transaction = commit_begin(catalog, "drop", error);
    lease_require(&transaction, lease);
    revision_current(&transaction, table_id);
    transaction_run(&transaction, "DELETE FROM tables WHERE id = $1", WITH(as_integer(table_id)));
    transaction_run(&transaction, "INSERT INTO drops VALUES ($1, $2, $3, $4, $5)",
                    WITH(as_uuid(dropped->uuid), as_text(dropped->project), as_text(dropped->name),
                         as_text(dropped->topic), as_integer(dropped->removes_topic)));
    transaction_run(
        &transaction,
        "INSERT INTO former_tables VALUES ($1, $2, $3) ON CONFLICT (project, name) DO UPDATE SET "
        "uuid = $1",
        WITH(as_uuid(dropped->uuid), as_text(dropped->project), as_text(dropped->name)));
    return commit_end(&transaction, "drop");
}

Status catalog_find_drop(Catalog *catalog, const char *project, const char *name, Arena *arena,
                         DroppedTable *dropped, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(&transaction,
                                  "SELECT uuid, project, name, topic, removes_topic " OF_THAT_NAME,
                                  WITH(as_text(project), as_text(name)));
    if (rows_next(&rows)) {
        dropped->uuid = rows_uuid(&rows);
        dropped->project = arena_string(arena, rows_text(&rows));
        dropped->name = arena_string(arena, rows_text(&rows));
        dropped->topic = arena_string(arena, rows_text(&rows));
        dropped->removes_topic = rows_integer(&rows) != 0;
    } else {
        transaction_fail(&transaction, STATUS_NOT_FOUND, "no such table is being dropped");
    }
    return transaction_end(&transaction);
}

Status catalog_finish_drop(Catalog *catalog, Uuid table_uuid, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    transaction_run(&transaction, "DELETE FROM drops WHERE uuid = $1", WITH(as_uuid(table_uuid)));
    return transaction_end(&transaction);
}

void drops_require_none(Transaction *transaction, const char *project, const char *name) {
    if (transaction_run(transaction, "SELECT 1 " OF_THAT_NAME,
                        WITH(as_text(project), as_text(name))) &&
        transaction_ok(transaction)) {
        transaction_fail(
            transaction, STATUS_EXISTS,
            "cannot create table \"%s\": the drop of the last table of that name is unfinished",
            name);
        error_hint(transaction->error, "run `varve table drop %s` again", name);
    }
}

Status catalog_check_no_drop(Catalog *catalog, const char *project, const char *name,
                             Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    drops_require_none(&transaction, project, name);
    return transaction_end(&transaction);
}
