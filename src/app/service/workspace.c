#include "app/service/workspace.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/service/log_spool.h"
#include "app/service/lost_catalog.h"
#include "app/service/storage_marker.h"
#include "app/service/table_holds.h"
#include "base/file.h"
#include "base/logging.h"
#include "stream/client/admin.h"

struct Workspace {
    const Settings *settings;
    WorkspaceMode mode;
    Catalog *catalog;
    Store *store;
    TableHolds *holds;
    struct Gate *gate;
    Stream *stream;
    SchemaRegistry *registry;
    Catalog *trunk_catalog; /* set in a branch, which borrows stream, store and registry */
    bool stores_definitions;
    bool has_ensured_topics;
    bool has_ensured_tables;
    bool has_waiting_tables; /* whose topic is someone else's to create */
};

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

bool workspace_is_absent(const Workspace *workspace) {
    const Settings *settings = workspace->settings;
    if (workspace->mode != WORKSPACE_READ || !settings->catalog_is_local || settings->uses_kafka ||
        settings->topic_count > 0 || settings->table_count > 0 ||
        access(settings->catalog, F_OK) == 0 || errno != ENOENT) {
        return false;
    }
    Arena arena = {0};
    DirectoryListing listing = {0};
    Error error;
    Status status = directory_list(settings->data_dir, &arena, &listing, &error);
    arena_free(&arena);
    return status == STATUS_NOT_FOUND || (status == STATUS_OK && listing.count == 0);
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
    if (workspace_is_absent(workspace)) {
        error_set(error, STATUS_NOT_FOUND, "there are no topics or tables in %s yet",
                  settings->data_dir);
        return error_hint(error,
                          "\"varve import\" makes some; --data-dir names another data directory");
    }
    if (needs_data_directory(settings) &&
        directory_create(settings->data_dir, error) != STATUS_OK) {
        return error_prefix(error, "the data directory %s", settings->data_dir);
    }
    return lost_catalog_open(settings, &workspace->catalog, error);
}

typedef Status MarkerCheck(Store *store, Catalog *catalog, Error *error);

static Status open_store_with(Workspace *workspace, MarkerCheck *check, Error *error) {
    Store *store = NULL;
    if (open_catalog(workspace, error) != STATUS_OK) {
        return error->status;
    }
    if (workspace->store != NULL) {
        return STATUS_OK;
    }
    if (store_open(workspace->settings->storage, &store, error) != STATUS_OK) {
        return error->status;
    }
    if (check(store, workspace->catalog, error) != STATUS_OK) {
        store_close(store);
        return error->status;
    }
    workspace->store = store;
    if (workspace->mode != WORKSPACE_READ) {
        log_spool_keep();
    }
    return STATUS_OK;
}

static Status open_store(Workspace *workspace, Error *error) {
    return open_store_with(workspace, storage_marker_ensure, error);
}

/* Whichever process owns the log runs its retention, so each must be able to ask the catalog. */
static Status open_stream(Workspace *workspace, Error *error) {
    const Settings *settings = workspace->settings;
    if (workspace->stream != NULL) {
        return STATUS_OK;
    }
    if (open_catalog(workspace, error) != STATUS_OK ||
        lost_catalog_check_empty(settings, workspace->catalog, error) != STATUS_OK ||
        (workspace->holds == NULL &&
         table_holds_open(workspace->catalog, settings, &workspace->holds, error) != STATUS_OK)) {
        return error->status;
    }
    Arena arena = {0};
    StreamOptions options = {
        .kafka = stream_settings_of(&settings->kafka, &arena),
        .data_directory = settings->data_dir,
        .listen =
            workspace->mode == WORKSPACE_SERVE ? address_text(&settings->listen, &arena) : NULL,
        .gate = workspace->gate,
        .refuses_auto_create = !settings->broker.auto_create_topics,
        .default_partitions = settings->broker.default_partitions,
        .min_insync_replicas = settings->broker.min_insync_replicas,
        .table_hold = table_holds_lookup,
        .table_hold_context = workspace->holds,
    };
    Status status = stream_open(&options, &workspace->stream, error);
    arena_free(&arena);
    return status;
}

static Status open_all(Workspace *workspace, ArchiveContext *context, Error *error) {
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

static Status create_topic(Stream *stream, const TopicDefinition *topic, bool only_checks,
                           Arena *arena, Error *error) {
    NewTopic request = {
        .name = topic->name,
        .partition_count = topic->partitions,
        .replica_count = topic->replication_factor,
        .settings = stream_settings_of(&topic->kafka, arena),
        .only_checks = only_checks,
    };
    Status status = stream_create_topic(stream, &request, error);
    return status == STATUS_USAGE && topic->origin != NULL
               ? error_locate(error, "%s", topic->origin)
               : status;
}

static bool is_managed(const Settings *settings, const char *topic) {
    const TopicDefinition *configured = settings_find_topic(settings, topic);
    return configured == NULL || configured->is_managed;
}

static Status ensure_topic(Workspace *workspace, const char *name, bool *was_created,
                           Error *error) {
    *was_created = false;
    if (topic_name_check(name, error) != STATUS_OK || open_stream(workspace, error) != STATUS_OK) {
        return error->status;
    }
    const TopicDefinition *configured = settings_find_topic(workspace->settings, name);
    Arena arena = {0};
    TopicState state;
    Status status = stream_topic_outline(workspace->stream, name, &arena, &state, error);
    if (status == STATUS_NOT_FOUND && !is_managed(workspace->settings, name)) {
        error_set(error, STATUS_NOT_FOUND,
                  "topic \"%s\" does not exist, and is marked managed: false (%s)", name,
                  configured->origin);
    } else if (status == STATUS_NOT_FOUND) {
        status = create_topic(workspace->stream,
                              configured != NULL ? configured : &(TopicDefinition){.name = name},
                              false, &arena, error);
        *was_created = status == STATUS_OK;
    }
    arena_free(&arena);
    return status == STATUS_EXISTS ? STATUS_OK : status;
}

/* A table's topic is made again if it has been deleted. */
static Status ensure_configured_topics(Workspace *workspace, Error *error) {
    const Settings *settings = workspace->settings;
    for (size_t i = 0;
         !workspace->has_ensured_topics && i < settings->topic_count + settings->table_count; i++) {
        const char *name = i < settings->topic_count
                               ? settings->topics[i].name
                               : settings->tables[i - settings->topic_count].topic;
        bool was_created = false;
        if (is_managed(settings, name) &&
            ensure_topic(workspace, name, &was_created, error) != STATUS_OK) {
            return error->status;
        }
    }
    workspace->has_ensured_topics = true;
    return STATUS_OK;
}

/* Finds the stored table, and refuses a change to it before anything is made for that change. */
static Status find_stored(Workspace *workspace, const TableDefinition *wanted, Arena *arena,
                          Table *table, Error *error) {
    if (open_catalog(workspace, error) != STATUS_OK ||
        catalog_find_table(workspace->catalog, wanted->project, wanted->name, arena, table,
                           error) != STATUS_OK) {
        return error->status;
    }
    return table_definition_check_change(&table->definition, wanted, error);
}

static Status ensure_table(Workspace *workspace, const TableDefinition *definition,
                           bool may_own_topic, Arena *arena, Table *table, Error *error) {
    ArchiveContext context;
    bool was_created = false;
    if (open_all(workspace, &context, error) != STATUS_OK ||
        ensure_topic(workspace, definition->topic, &was_created, error) != STATUS_OK) {
        return error->status;
    }
    return archive_ensure_table(&context, definition, was_created && may_own_topic, arena, table,
                                error);
}

/* A table that is stored as configured needs neither stream nor store, which keeps queries quick.
 */
static Status ensure_configured_table(Workspace *workspace, const TableDefinition *definition,
                                      Error *error) {
    Arena arena = {0};
    Table table;
    Status status = find_stored(workspace, definition, &arena, &table, error);
    /* A later pass is for the tables that wait, and must not undo what `apply` has stored. */
    if (status == STATUS_NOT_FOUND || (status == STATUS_OK && !workspace->has_ensured_tables &&
                                       strcmp(table_definition_to_json(&table.definition, &arena),
                                              table_definition_to_json(definition, &arena)) != 0)) {
        status =
            status == STATUS_OK && !workspace->stores_definitions
                ? archive_assume_definition(workspace->catalog, &table, definition, &arena, error)
                : ensure_table(workspace, definition, false, &arena, &table, error);
    }
    arena_free(&arena);
    return status;
}

static Status ensure_configured_tables(Workspace *workspace, Error *error) {
    const Settings *settings = workspace->settings;
    bool is_waiting = false;
    for (size_t i = 0; i < settings->table_count; i++) {
        const TableDefinition *definition = &settings->tables[i];
        Status status = ensure_configured_table(workspace, definition, error);
        if (status == STATUS_NOT_FOUND && !is_managed(settings, definition->topic)) {
            is_waiting = true;
            if (!workspace->has_ensured_tables) {
                logging_write(LOG_LEVEL_WARNING, "config", "table \"%s\" waits for its topic: %s",
                              definition->name, error->message);
            }
        } else if (status != STATUS_OK) {
            return status;
        }
    }
    workspace->has_waiting_tables = is_waiting;
    workspace->has_ensured_tables = true;
    return STATUS_OK;
}

void workspace_store_definitions(Workspace *workspace) {
    workspace->stores_definitions = true;
}

void workspace_leave_tables_as_stored(Workspace *workspace) {
    workspace->has_ensured_tables = true;
}

Status workspace_catch_up(Workspace *workspace, Error *error) {
    if ((workspace->has_waiting_tables || !workspace->has_ensured_tables) &&
        ensure_configured_tables(workspace, error) != STATUS_OK) {
        return error->status;
    }
    return ensure_configured_topics(workspace, error);
}

static Status try_topic(Stream *stream, const TopicDefinition *topic, Arena *arena, Error *error) {
    TopicState state;
    Status status = stream_topic_outline(stream, topic->name, arena, &state, error);
    return status == STATUS_NOT_FOUND ? create_topic(stream, topic, true, arena, error) : status;
}

static Status try_table(const ArchiveContext *context, const TableDefinition *wanted, Arena *arena,
                        Error *error) {
    Table table;
    Status status =
        catalog_find_table(context->catalog, wanted->project, wanted->name, arena, &table, error);
    if (status == STATUS_NOT_FOUND) {
        return archive_check_new_table(context, wanted, error);
    }
    return status == STATUS_OK &&
                   table_definition_check_change(&table.definition, wanted, error) == STATUS_OK
               ? archive_assume_definition(context->catalog, &table, wanted, arena, error)
               : error->status;
}

Status workspace_try_settings(Workspace *workspace, const Settings *settings, Error *error) {
    /* An assumed definition stays with its connection, so that one is thrown away. */
    ArchiveContext context = {.stream = workspace->stream, .store = workspace->store};
    Status status = catalog_connect_again(workspace->catalog, &context.catalog, error);
    Arena arena = {0};
    for (size_t i = 0; status == STATUS_OK && i < settings->topic_count; i++) {
        if (settings->topics[i].is_managed) {
            status = try_topic(context.stream, &settings->topics[i], &arena, error);
        }
    }
    for (size_t i = 0; status == STATUS_OK && i < settings->table_count; i++) {
        status = try_table(&context, &settings->tables[i], &arena, error);
    }
    arena_free(&arena);
    catalog_close(context.catalog);
    return status;
}

Status workspace_catalog(Workspace *workspace, Catalog **catalog, Error *error) {
    if (open_catalog(workspace, error) != STATUS_OK ||
        (!workspace->has_ensured_tables &&
         ensure_configured_tables(workspace, error) != STATUS_OK)) {
        return error->status;
    }
    *catalog = workspace->catalog;
    return STATUS_OK;
}

Status workspace_stream(Workspace *workspace, Stream **stream, Error *error) {
    Catalog *catalog = NULL;
    if (workspace_catalog(workspace, &catalog, error) != STATUS_OK ||
        open_stream(workspace, error) != STATUS_OK ||
        ensure_configured_topics(workspace, error) != STATUS_OK) {
        return error->status;
    }
    *stream = workspace->stream;
    return STATUS_OK;
}

Status workspace_store(Workspace *workspace, Store **store, Error *error) {
    Status status = open_store(workspace, error);
    *store = workspace->store;
    return status;
}

Status workspace_archive_context(Workspace *workspace, ArchiveContext *context, Error *error) {
    Stream *stream = NULL;
    return workspace_stream(workspace, &stream, error) == STATUS_OK
               ? open_all(workspace, context, error)
               : error->status;
}

Status workspace_catalog_as_is(Workspace *workspace, Catalog **catalog, Error *error) {
    Status status = open_catalog(workspace, error);
    *catalog = workspace->catalog;
    return status;
}

Status workspace_upkeep_context(Workspace *workspace, bool only_looks, ArchiveContext *context,
                                Error *error) {
    *context = (ArchiveContext){.registry = workspace->registry,
                                .memory_bytes = workspace->settings->archive_memory_bytes};
    if (workspace_catalog(workspace, &context->catalog, error) != STATUS_OK) {
        return error->status;
    }
    if (open_store_with(workspace, only_looks ? storage_marker_inspect : storage_marker_ensure,
                        error) != STATUS_OK) {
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

Status workspace_ensure_topic(Workspace *workspace, const char *name, bool *was_created,
                              Error *error) {
    Stream *stream = NULL;
    bool unasked = false;
    if (topic_name_check(name, error) != STATUS_OK ||
        workspace_stream(workspace, &stream, error) != STATUS_OK) {
        return error->status;
    }
    return ensure_topic(workspace, name, was_created != NULL ? was_created : &unasked, error);
}

Status workspace_ensure_table(Workspace *workspace, const TableDefinition *definition, Arena *arena,
                              Table *table, Error *error) {
    Stream *stream = NULL;
    if (table_definition_check(definition, error) != STATUS_OK ||
        workspace_stream(workspace, &stream, error) != STATUS_OK) {
        return error->status;
    }
    Status status = find_stored(workspace, definition, arena, table, error);
    if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        return status;
    }
    /* The settings' own topics exist by now, so none of them comes to be owned. */
    return ensure_table(workspace, definition, true, arena, table, error);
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
