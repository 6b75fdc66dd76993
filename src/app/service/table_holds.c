#include "app/service/table_holds.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "app/service/storage_marker.h"
#include "jobs/archive/archiver.h"
#include "table/catalog/publications.h"

struct TableHolds {
    pthread_mutex_t mutex; /* guards the rest */
    Catalog *catalog;
    const Settings *settings;
    bool is_logs_catalog;
};

static Status check_catalog(TableHolds *holds, Error *error) {
    if (!holds->is_logs_catalog &&
        storage_marker_ensure_for_log(holds->settings->data_dir, holds->catalog, error) !=
            STATUS_OK) {
        return error->status;
    }
    holds->is_logs_catalog = true;
    return STATUS_OK;
}

Status table_holds_open(const Catalog *catalog, const Settings *settings, TableHolds **holds,
                        Error *error) {
    Catalog *own = NULL;
    if (catalog_connect_again(catalog, &own, error) != STATUS_OK) {
        return error->status;
    }
    *holds = memory_zeroed(1, sizeof **holds);
    **holds =
        (TableHolds){.mutex = PTHREAD_MUTEX_INITIALIZER, .catalog = own, .settings = settings};
    /* This marks a new log. A failure matters only to a lookup, which tries again. */
    (void)check_catalog(*holds, &(Error){0});
    return STATUS_OK;
}

void table_holds_replace_settings(TableHolds *holds, const Settings *settings) {
    pthread_mutex_lock(&holds->mutex);
    holds->settings = settings;
    pthread_mutex_unlock(&holds->mutex);
}

void table_holds_close(TableHolds *holds) {
    if (holds != NULL) {
        catalog_close(holds->catalog);
        free(holds);
    }
}

/* NULL `offsets` hold everything. */
static void lower_holds(TableHold *found, int32_t count, const int64_t *offsets,
                        const char *table) {
    for (int32_t p = 0; p < count; p++) {
        int64_t offset = offsets != NULL ? offsets[p] : 0;
        if (offset < found[p].offset) {
            found[p].offset = offset;
            (void)snprintf(found[p].table, sizeof found[p].table, "%s", table);
        }
    }
}

static Status add_table(Catalog *catalog, const Table *table, Uuid incarnation, int32_t count,
                        int64_t *offsets, TableHold *found, Error *error) {
    if (catalog_load_published_positions(catalog, table->id, incarnation, count, offsets, error) !=
        STATUS_OK) {
        return error->status;
    }
    lower_holds(found, count, offsets, table->definition.name);
    Status status = catalog_load_positions(catalog, table->id, incarnation, count, offsets, error);
    for (int32_t p = 0; p < count && status == STATUS_OK; p++) {
        found[p].archived_offset = MAX_OF(found[p].archived_offset, offsets[p]);
    }
    return status;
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

Status table_holds_lookup(void *context, const char *topic, Uuid incarnation,
                          int32_t partition_count, TableHold *found, Error *error) {
    TableHolds *holds = context;
    Arena arena = {0};
    TableList tables = {0};
    int64_t *offsets = arena_zeroed(&arena, (size_t)partition_count, sizeof *offsets);
    pthread_mutex_lock(&holds->mutex);
    bool is_creating = false;
    Status status = check_catalog(holds, error);
    if (status == STATUS_OK) {
        status = archive_is_creating_table(holds->catalog, topic, &is_creating, error);
    }
    if (is_creating) {
        lower_holds(found, partition_count, NULL, "(being created)");
    }
    if (status == STATUS_OK) {
        status = catalog_list_tables(holds->catalog, NULL, &arena, &tables, error);
    }
    for (size_t i = 0; status == STATUS_OK && i < tables.count; i++) {
        const Table *table = &tables.items[i];
        if (strcmp(table->definition.topic, topic) == 0) {
            status = add_table(holds->catalog, table, incarnation, partition_count, offsets, found,
                               error);
        }
    }
    for (size_t i = 0; status == STATUS_OK && i < holds->settings->table_count; i++) {
        const TableDefinition *configured = &holds->settings->tables[i];
        if (strcmp(configured->topic, topic) == 0 && !is_created(tables, configured)) {
            lower_holds(found, partition_count, NULL, configured->name);
        }
    }
    pthread_mutex_unlock(&holds->mutex);
    arena_free(&arena);
    return status;
}

void table_holds_find_preset(void *context, const char *topic, Arena *arena,
                             int32_t *partition_count, Properties *settings) {
    TableHolds *holds = context;
    pthread_mutex_lock(&holds->mutex);
    const TopicDefinition *configured = settings_find_topic(holds->settings, topic);
    if (configured != NULL && configured->is_managed) {
        PropertyList copy = {0};
        for (size_t i = 0; i < configured->kafka.count; i++) {
            const Property *setting = &configured->kafka.items[i];
            properties_set(&copy, setting->name, setting->value, arena);
        }
        *settings = properties_of(&copy);
        *partition_count = configured->partitions != 0 ? configured->partitions : *partition_count;
    }
    pthread_mutex_unlock(&holds->mutex);
}
