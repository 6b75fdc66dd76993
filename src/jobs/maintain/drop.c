#include "jobs/maintain/drop.h"

#include <inttypes.h>

#include "base/fault.h"
#include "base/logging.h"
#include "jobs/maintain/deletion.h"
#include "stream/client/admin.h"
#include "stream/client/groups.h"
#include "table/iceberg/publish.h"

enum { PATHS_PER_LISTING = 10000 };

Status drop_plan(Catalog *catalog, const char *project, const char *name, Arena *arena,
                 DropPlan *plan, Error *error) {
    *plan = (DropPlan){0};
    Status status = catalog_find_drop(catalog, project, name, arena, &plan->table, error);
    if (status == STATUS_NOT_FOUND) {
        Table table;
        if (catalog_find_table(catalog, project, name, arena, &table, error) != STATUS_OK) {
            return error->status;
        }
        const TableDefinition *definition = &table.definition;
        plan->table = (DroppedTable){definition->project, definition->name, definition->topic,
                                     table.uuid, table.owns_topic};
        plan->table_id = table.id;
        status = catalog_load_totals(catalog, table.id, &plan->totals, error);
    }
    TableList tables = {0};
    if (status != STATUS_OK ||
        catalog_list_tables(catalog, NULL, arena, &tables, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < tables.count && plan->table.removes_topic; i++) {
        const Table *other = &tables.items[i];
        if (other->id != plan->table_id &&
            strcmp(other->definition.topic, plan->table.topic) == 0) {
            plan->table.removes_topic = false;
            plan->topic_sharer = other->definition.name;
        }
    }
    return STATUS_OK;
}

typedef struct {
    Arena arena;
    const char **paths;
    size_t count;
} Listing;

static Status collect(void *context, const StoreEntry *entry, Error *error) {
    (void)error;
    Listing *listing = context;
    listing->paths[listing->count++] = arena_string(&listing->arena, entry->path);
    return listing->count < PATHS_PER_LISTING ? STATUS_OK : STATUS_END;
}

static Status keep_lease(void *lease, Error *error) {
    return table_lease_keep(lease, error);
}

/* The lease is confirmed after each listing, so no path in it is a later table's of the same name.
 */
static Status delete_folder(Store *store, const char *folder, TableLease *lease, Error *error) {
    Status status = STATUS_OK;
    for (size_t count = PATHS_PER_LISTING; count == PATHS_PER_LISTING && status == STATUS_OK;) {
        Listing listing = {0};
        listing.paths =
            (const char **)arena_zeroed(&listing.arena, PATHS_PER_LISTING, sizeof(char *));
        status = store_list(store, folder, collect, &listing, error);
        if (status == STATUS_OK || status == STATUS_END) {
            status = table_lease_confirm(lease, error);
        }
        if (status == STATUS_OK) {
            status = deletion_run((Deletion){store, store_delete_many, keep_lease, NULL, lease},
                                  listing.paths, listing.count, error);
        }
        count = listing.count;
        arena_free(&listing.arena);
    }
    return status;
}

static Status remove_remains(const ArchiveContext *context, const DroppedTable *table,
                             TableLease *lease, Arena *arena, Error *error) {
    const char *folder = arena_format(arena, "%s/%s", table->project, table->name);
    if (fault_check("drop.committed", table->name, error) != STATUS_OK ||
        delete_folder(context->store, arena_format(arena, "%s/metadata", folder), lease, error) !=
            STATUS_OK ||
        delete_folder(context->store, folder, lease, error) != STATUS_OK ||
        delete_folder(context->store, arena_format(arena, "_rejects/%s", folder), lease, error) !=
            STATUS_OK ||
        fault_check("drop.files", table->name, error) != STATUS_OK ||
        table_lease_confirm(lease, error) != STATUS_OK) {
        return error->status;
    }
    Status status = table->removes_topic ? stream_delete_topic(context->stream, table->topic, error)
                                         : STATUS_NOT_FOUND;
    if (status == STATUS_OK) {
        logging_audit("drop", "deleted topic \"%s\" with its table", table->topic);
    } else if (status != STATUS_NOT_FOUND) {
        return status;
    }
    /* The group only shows lag, so it is no reason to leave the drop unfinished. */
    status = stream_delete_group(context->stream,
                                 table_group_name(table->project, table->name, arena), error);
    if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        logging_write_error(LOG_LEVEL_WARNING, "drop", error);
    }
    if (fault_check("drop.topic", table->name, error) != STATUS_OK) {
        return error->status;
    }
    return catalog_finish_drop(context->catalog, table->uuid, error);
}

static Status drop_entries(const ArchiveContext *context, const DropPlan *plan, TableLease *lease,
                           Error *error) {
    Catalog *catalog = context->catalog;
    Table table = {.id = plan->table_id,
                   .uuid = plan->table.uuid,
                   .definition = {.project = plan->table.project, .name = plan->table.name}};
    if (iceberg_check_storage(context->store, catalog, &table, error) != STATUS_OK) {
        return error->status;
    }
    /* A publisher that is under way would write into the folder after it was emptied. */
    TableLease publishing =
        table_lease_new(catalog, ICEBERG_LEASE, plan->table.uuid, lease->cancellation);
    Status status = table_lease_take(&publishing, true, error);
    if (status == STATUS_OK) {
        status = catalog_drop_table(catalog, plan->table_id, &plan->table, &lease->lease, error);
    }
    table_lease_release(&publishing);
    if (status == STATUS_OK) {
        logging_audit("drop", "dropped table \"%s\": rows %" PRId64 ", parts %" PRId64,
                      plan->table.name, plan->totals.row_count, plan->totals.part_count);
    }
    return status;
}

/* Another may have finished it while this one waited, and the name may be a new table's by now. */
static Status check_unfinished(Catalog *catalog, const DroppedTable *table, Arena *arena,
                               Error *error) {
    DroppedTable found = {0};
    Status status = catalog_find_drop(catalog, table->project, table->name, arena, &found, error);
    return status == STATUS_NOT_FOUND ||
                   (status == STATUS_OK && !uuid_equal(found.uuid, table->uuid))
               ? STATUS_END
               : status;
}

Status drop_apply(const ArchiveContext *context, const DropPlan *plan, Cancellation cancellation,
                  Error *error) {
    Arena arena = {0};
    TableLease lease =
        table_lease_new(context->catalog, TABLE_LEASE_MERGE, plan->table.uuid, cancellation);
    Status status = table_lease_take(&lease, true, error);
    if (status == STATUS_OK) {
        status = plan->table_id != 0
                     ? drop_entries(context, plan, &lease, error)
                     : check_unfinished(context->catalog, &plan->table, &arena, error);
    }
    if (status == STATUS_OK &&
        remove_remains(context, &plan->table, &lease, &arena, error) != STATUS_OK) {
        error_prefix(error, "table \"%s\" is dropped, but not all of it is removed",
                     plan->table.name);
        status = error_hint(error, "run `varve table drop %s` again", plan->table.name);
    }
    table_lease_release(&lease);
    arena_free(&arena);
    return status == STATUS_END ? STATUS_OK : status;
}
