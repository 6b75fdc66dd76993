/* Opens the catalog, the store and the stream. provisioning.c makes what the settings name. */
#include "app/service/workspace.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/service/log_spool.h"
#include "app/service/lost_catalog.h"
#include "app/service/storage_marker.h"
#include "app/service/workspace_parts.h"
#include "base/file.h"
#include "stream/client/admin.h"
#include "stream/client/data_lock.h"

Workspace *workspace_new(const Settings *settings, WorkspaceMode mode) {
    Workspace *workspace = memory_zeroed(1, sizeof *workspace);
    *workspace = (Workspace){.settings = settings,
                             .mode = mode,
                             .stores_definitions = mode == WORKSPACE_SERVE,
                             .registry = schema_registry_new(settings->schema_registry)};
    return workspace;
}

Workspace *workspace_branch(const Settings *settings, const ArchiveContext *shared) {
    Workspace *workspace = workspace_new(settings, WORKSPACE_WRITE);
    schema_registry_free(workspace->registry);
    workspace->registry = shared->registry;
    workspace->stream = shared->stream;
    workspace->store = shared->store;
    workspace->trunk_catalog = shared->catalog;
    workspace->has_ensured_topics = workspace->has_ensured_tables = true;
    return workspace;
}

void workspace_set_gate(Workspace *workspace, struct Gate *gate) {
    workspace->gate = gate;
}

void workspace_replace_settings(Workspace *workspace, const Settings *settings) {
    if (workspace->holds != NULL) {
        table_holds_replace_settings(workspace->holds, settings);
    }
    workspace->settings = settings;
    workspace->has_ensured_topics = workspace->has_ensured_tables =
        workspace->trunk_catalog != NULL;
}

void workspace_close(Workspace *workspace) {
    if (workspace->trunk_catalog == NULL) {
        schema_registry_free(workspace->registry);
        stream_close(workspace->stream);
        table_holds_close(workspace->holds);
        store_close(workspace->store);
    }
    if (workspace->catalog != NULL) {
        catalog_close(workspace->catalog);
    }
    free(workspace);
}

const Settings *workspace_settings(const Workspace *workspace) {
    return workspace->settings;
}

SchemaRegistry *workspace_registry(const Workspace *workspace) {
    return workspace->registry;
}

static bool has_anything_to_create(const Settings *settings) {
    for (size_t i = 0; i < settings->topic_count; i++) {
        if (settings->topics[i].is_managed) {
            return true;
        }
    }
    return settings->table_count > 0;
}

static bool creates_nothing(const Workspace *workspace) {
    return workspace->mode == WORKSPACE_LOOK ||
           (workspace->mode == WORKSPACE_READ && !has_anything_to_create(workspace->settings));
}

bool workspace_has_no_catalog(const Workspace *workspace) {
    const Settings *settings = workspace->settings;
    bool has_nothing_to_change = workspace->mode == WORKSPACE_CHANGE && !settings->uses_kafka &&
                                 !has_anything_to_create(settings);
    Error lost;
    return (creates_nothing(workspace) || has_nothing_to_change) && settings->catalog_is_local &&
           access(settings->catalog, F_OK) != 0 && errno == ENOENT &&
           lost_catalog_check_absent(settings, &lost) == STATUS_OK;
}

bool workspace_has_no_topics(const Workspace *workspace) {
    return !workspace->settings->uses_kafka && workspace_has_no_catalog(workspace);
}

static Status refuse_as_unused(const Settings *settings, Error *error) {
    error_set(error, STATUS_NOT_FOUND, "there are no %s in %s yet",
              settings->uses_kafka ? "tables" : "topics or tables", settings->data_dir);
    return error_hint(error, "%s; --data-dir names another data directory",
                      has_anything_to_create(settings) ? "\"varve apply\" makes those of the file"
                                                       : "\"varve import\" makes some");
}

/* A worker on three servers keeps nothing on its own disk, which may be read-only. */
static bool needs_data_directory(const Settings *settings) {
    return settings->catalog_is_local || settings->storage_is_local || !settings->uses_kafka;
}

static Status open_catalog(Workspace *workspace, Error *error) {
    const Settings *settings = workspace->settings;
    if (workspace->catalog != NULL) {
        return STATUS_OK;
    }
    if (workspace->trunk_catalog != NULL) {
        return catalog_connect_again(workspace->trunk_catalog, &workspace->catalog, error);
    }
    if (workspace_has_no_catalog(workspace)) {
        /* A cluster has topics before there is any catalog. */
        workspace->has_blank_catalog = settings->uses_kafka;
        return settings->uses_kafka ? catalog_open_blank(&workspace->catalog, error)
                                    : refuse_as_unused(settings, error);
    }
    if (needs_data_directory(settings) && !creates_nothing(workspace) &&
        directory_create(settings->data_dir, error) != STATUS_OK) {
        return error_prefix(error, "the data directory %s", settings->data_dir);
    }
    return lost_catalog_open(settings, &workspace->catalog, error);
}

static Status open_store(Workspace *workspace, Error *error) {
    Store *store = NULL;
    if (open_catalog(workspace, error) != STATUS_OK) {
        return error->status;
    }
    if (workspace->store != NULL) {
        return STATUS_OK;
    }
    if (workspace->has_blank_catalog) {
        return refuse_as_unused(workspace->settings, error);
    }
    if (store_open(workspace->settings->storage, &store, error) != STATUS_OK) {
        return error->status;
    }
    if ((workspace->mode == WORKSPACE_LOOK ? storage_marker_inspect : storage_marker_ensure)(
            store, workspace->catalog, error) != STATUS_OK) {
        store_close(store);
        return error->status;
    }
    workspace->store = store;
    if (workspace->mode == WORKSPACE_WRITE || workspace->mode == WORKSPACE_SERVE) {
        log_spool_keep();
    }
    return STATUS_OK;
}

/* Whichever process owns the log runs its retention, so each must be able to ask the catalog. */
static Status open_stream(Workspace *workspace, Error *error) {
    const Settings *settings = workspace->settings;
    if (workspace->stream != NULL) {
        return STATUS_OK;
    }
    if (open_catalog(workspace, error) != STATUS_OK ||
        lost_catalog_check_empty(settings, workspace->catalog, error) != STATUS_OK ||
        (workspace->holds == NULL && !settings->uses_kafka &&
         table_holds_open(workspace->catalog, settings, &workspace->holds, error) != STATUS_OK)) {
        return error->status;
    }
    Arena arena = {0};
    StreamOptions options = {
        .kafka = properties_of(&settings->kafka),
        .data_directory = settings->data_dir,
        .listen =
            workspace->mode == WORKSPACE_SERVE ? address_text(&settings->listen, &arena) : NULL,
        .gate = workspace->gate,
        .refuses_auto_create = !settings->broker.auto_create_topics,
        .default_partitions = settings->broker.default_partitions,
        .presets = {table_holds_find_preset, workspace->holds},
        .min_insync_replicas = settings->broker.min_insync_replicas,
        .table_hold = table_holds_lookup,
        .table_hold_context = workspace->holds,
    };
    Status status = stream_open(&options, &workspace->stream, error);
    arena_free(&arena);
    return status;
}

static bool has_server(const Settings *settings) {
    DataLock lock;
    if (data_lock_open(&lock, settings->data_dir, &(Error){0}) != STATUS_OK) {
        return false;
    }
    bool has = data_lock_has_other_server(&lock);
    data_lock_close(&lock);
    return has;
}

Status workspace_check_takes_records(Workspace *workspace, const char *topic, Error *error) {
    const Settings *settings = workspace->settings;
    if (settings->uses_kafka) {
        return STATUS_OK;
    }
    if (open_catalog(workspace, error) != STATUS_OK) {
        return error->status;
    }
    /* A server has checked, and its producers should not wait for storage that is down. */
    return has_server(settings)
               ? STATUS_OK
               : lost_catalog_check_current(settings, workspace->catalog, topic, error);
}

Status workspace_open_all(Workspace *workspace, ArchiveContext *context, Error *error) {
    if (open_store(workspace, error) != STATUS_OK || open_stream(workspace, error) != STATUS_OK) {
        return error->status;
    }
    *context = (ArchiveContext){
        .stream = workspace->stream,
        .store = workspace->store,
        .registry = workspace->registry,
        .catalog = workspace->catalog,
        .memory_bytes = workspace->settings->archive_memory_bytes,
    };
    return STATUS_OK;
}

Status workspace_store(Workspace *workspace, Store **store, Error *error) {
    Status status = open_store(workspace, error);
    *store = workspace->store;
    return status;
}

Status workspace_catalog_as_is(Workspace *workspace, Catalog **catalog, Error *error) {
    Status status = open_catalog(workspace, error);
    *catalog = workspace->catalog;
    return status;
}

Status workspace_upkeep_context(Workspace *workspace, ArchiveContext *context, Error *error) {
    *context = (ArchiveContext){.registry = workspace->registry,
                                .memory_bytes = workspace->settings->archive_memory_bytes};
    if (workspace_catalog(workspace, &context->catalog, error) != STATUS_OK) {
        return error->status;
    }
    if (open_store(workspace, error) != STATUS_OK) {
        return error->status = error->status == STATUS_USAGE ? STATUS_CORRUPT : error->status;
    }
    context->store = workspace->store;
    return STATUS_OK;
}

Status workspace_upkeep_stream(Workspace *workspace, Stream **stream, Error *error) {
    Status status = open_stream(workspace, error);
    *stream = workspace->stream;
    return status;
}

Status workspace_find_table(Workspace *workspace, const char *name, Arena *arena, Table *table,
                            Error *error) {
    Catalog *catalog = NULL;
    if (workspace_catalog(workspace, &catalog, error) != STATUS_OK) {
        return error->status == STATUS_NOT_FOUND ? error_prefix(error, "no table \"%s\"", name)
                                                 : error->status;
    }
    return catalog_find_table(catalog, workspace->settings->project, name, arena, table, error);
}
