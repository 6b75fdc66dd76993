#include "app/service/table_holds.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "jobs/archive/archiver.h"
#include "table/catalog/publications.h"

struct TableHolds {
    pthread_mutex_t mutex; /* guards the connection */
    Catalog *catalog;
    const Settings *settings;
};

Status table_holds_open(const Catalog *catalog, const Settings *settings, TableHolds **holds,
                        Error *error) {
    Catalog *own = NULL;
    if (catalog_connect_again(catalog, &own, error) != STATUS_OK) {
        return error->status;
    }
    *holds = memory_zeroed(1, sizeof **holds);
    **holds =
        (TableHolds){.mutex = PTHREAD_MUTEX_INITIALIZER, .catalog = own, .settings = settings};
    return STATUS_OK;
}

void table_holds_close(TableHolds *holds) {
    if (holds != NULL) {
        catalog_close(holds->catalog);
        free(holds);
    }
}

static void lower_hold(TableHold *hold, int64_t offset, const TableDefinition *table) {
    if (offset < hold->offset) {
        hold->offset = offset;
        (void)snprintf(hold->table, sizeof hold->table, "%s", table->name);
    }
}

static bool is_created(TableList tables, const TableDefinition *configured) {
    for (size_t i = 0; i < tables.count; i++) {
        const TableDefinition *table = &tables.items[i].definition;
        if (strcasecmp(table->project, configured->project) == 0 &&
            strcasecmp(table->name, configured->name) == 0) {
            return true;
        }
    }
    return false;
}

Status table_holds_lookup(void *context, const char *topic, Uuid incarnation, int32_t partition,
                          TableHold *hold, Error *error) {
    TableHolds *holds = context;
    Arena arena = {0};
    TableList tables = {0};
    int64_t *offsets = arena_zeroed(&arena, (size_t)partition + 1, sizeof *offsets);
    pthread_mutex_lock(&holds->mutex);
    bool is_creating = false;
    Status status = archive_is_creating_table(holds->catalog, topic, &is_creating, error);
    if (is_creating) {
        lower_hold(hold, 0, &(TableDefinition){.name = "(being created)"});
    }
    if (status == STATUS_OK) {
        status = catalog_list_tables(holds->catalog, NULL, &arena, &tables, error);
    }
    for (size_t i = 0; status == STATUS_OK && i < tables.count; i++) {
        const Table *table = &tables.items[i];
        if (strcmp(table->definition.topic, topic) == 0) {
            status = catalog_load_published_positions(holds->catalog, table->id, incarnation,
                                                      partition + 1, offsets, error);
            lower_hold(hold, offsets[partition], &table->definition);
        }
    }
    pthread_mutex_unlock(&holds->mutex);
    for (size_t i = 0; status == STATUS_OK && i < holds->settings->table_count; i++) {
        const TableDefinition *configured = &holds->settings->tables[i];
        if (strcmp(configured->topic, topic) == 0 && !is_created(tables, configured)) {
            lower_hold(hold, 0, configured);
        }
    }
    arena_free(&arena);
    return status;
}
