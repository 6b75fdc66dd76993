/* Creates a workspace's topics and tables when they are first needed, and brings the tables in line
 * with the settings. */
#include "app/service/workspace_parts.h"
#include "base/logging.h"
#include "base/units.h"
#include "jobs/plan/changes.h"
#include "stream/client/admin.h"

static Status create_topic(Stream *stream, const TopicDefinition *topic, bool only_checks,
                           Error *error) {
    NewTopic request = {
        .name = topic->name,
        .partition_count = topic->partitions,
        .replica_count = topic->replication_factor,
        .settings = properties_of(&topic->kafka),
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
    Stream *stream = NULL;
    *was_created = false;
    if (topic_name_check(name, error) != STATUS_OK ||
        workspace_upkeep_stream(workspace, &stream, error) != STATUS_OK) {
        return error->status;
    }
    const TopicDefinition *configured = settings_find_topic(workspace->settings, name);
    Arena arena = {0};
    TopicState state;
    Status status = stream_topic_outline(stream, name, &arena, &state, error);
    if (status == STATUS_NOT_FOUND && !is_managed(workspace->settings, name)) {
        error_set(error, STATUS_NOT_FOUND,
                  "topic \"%s\" does not exist, and is marked managed: false (%s)", name,
                  configured->origin);
    } else if (status == STATUS_NOT_FOUND) {
        status =
            create_topic(stream, configured != NULL ? configured : &(TopicDefinition){.name = name},
                         false, error);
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
    Catalog *catalog = NULL;
    if (workspace_catalog_as_is(workspace, &catalog, error) != STATUS_OK ||
        catalog_find_table(catalog, wanted->project, wanted->name, arena, table, error) !=
            STATUS_OK) {
        return error->status;
    }
    return table_definition_check_change(&table->definition, wanted, error);
}

static Status ensure_table(Workspace *workspace, const TableDefinition *definition,
                           bool may_own_topic, Arena *arena, Table *table, Error *error) {
    ArchiveContext context;
    bool was_created = false;
    if (workspace_open_all(workspace, &context, error) != STATUS_OK ||
        ensure_topic(workspace, definition->topic, &was_created, error) != STATUS_OK) {
        return error->status;
    }
    return archive_ensure_table(&context, definition, was_created && may_own_topic, arena, table,
                                error);
}

/* Archived rows may be the only copy, so a ttl that would expire some waits for `apply`, which asks
 * first. `*spared_rows` says how many. */
static Status spare_rows(const Workspace *workspace, const Table *stored, TableDefinition *wanted,
                         int64_t *spared_rows, Error *error) {
    Deletion expiry = {0};
    if (!workspace->may_expire_rows &&
        changes_foresee_ttl(workspace->catalog, stored, wanted->ttl_us, &expiry, error) !=
            STATUS_OK) {
        return error->status;
    }
    *spared_rows = expiry.records;
    if (expiry.records > 0) {
        wanted->ttl_us = stored->definition.ttl_us;
    }
    return STATUS_OK;
}

static Status update_table(Workspace *workspace, Table *table, const TableDefinition *configured,
                           Arena *arena, Error *error) {
    TableDefinition wanted = *configured;
    int64_t spared_rows = 0;
    if (spare_rows(workspace, table, &wanted, &spared_rows, error) != STATUS_OK) {
        return error->status;
    }
    if (spared_rows > 0 && workspace->stores_definitions) {
        logging_write(LOG_LEVEL_WARNING, "config",
                      "table \"%s\" does not take ttl: %s, which would expire %s of its rows; "
                      "\"varve apply\" sets it",
                      wanted.name, units_duration_text(configured->ttl_us).text,
                      units_count_text(spared_rows).text);
    }
    /* One that is stored as configured needs neither stream nor store, which keeps queries quick.
     */
    if (strcmp(table_definition_to_json(&table->definition, arena),
               table_definition_to_json(&wanted, arena)) == 0) {
        return STATUS_OK;
    }
    return workspace->stores_definitions && workspace->mode != WORKSPACE_LOOK
               ? ensure_table(workspace, &wanted, false, arena, table, error)
               : archive_assume_definition(workspace->catalog, table, &wanted, arena, error);
}

static Status ensure_configured_table(Workspace *workspace, const TableDefinition *definition,
                                      Error *error) {
    Arena arena = {0};
    Table table;
    Status status = find_stored(workspace, definition, &arena, &table, error);
    if (status == STATUS_NOT_FOUND) {
        status = workspace->mode == WORKSPACE_LOOK
                     ? STATUS_OK
                     : ensure_table(workspace, definition, false, &arena, &table, error);
    } else if (status == STATUS_OK && !workspace->has_ensured_tables) {
        /* A later pass is for the tables that wait, and must not undo what `apply` has stored. */
        status = update_table(workspace, &table, definition, &arena, error);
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

void workspace_let_rows_expire(Workspace *workspace) {
    workspace->may_expire_rows = true;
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
    return status == STATUS_NOT_FOUND ? create_topic(stream, topic, true, error) : status;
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
    if (workspace_catalog_as_is(workspace, catalog, error) != STATUS_OK ||
        (!workspace->has_ensured_tables &&
         ensure_configured_tables(workspace, error) != STATUS_OK)) {
        return error->status;
    }
    return STATUS_OK;
}

Status workspace_stream(Workspace *workspace, Stream **stream, Error *error) {
    Catalog *catalog = NULL;
    if (workspace_catalog(workspace, &catalog, error) != STATUS_OK ||
        workspace_upkeep_stream(workspace, stream, error) != STATUS_OK) {
        return error->status;
    }
    return workspace->mode == WORKSPACE_LOOK ? STATUS_OK
                                             : ensure_configured_topics(workspace, error);
}

Status workspace_archive_context(Workspace *workspace, ArchiveContext *context, Error *error) {
    Stream *stream = NULL;
    return workspace_stream(workspace, &stream, error) == STATUS_OK
               ? workspace_open_all(workspace, context, error)
               : error->status;
}

Status workspace_ensure_topic(Workspace *workspace, const char *name, bool *was_created,
                              Error *error) {
    Stream *stream = NULL;
    bool unasked = false;
    if (topic_name_check_writable(name, error) != STATUS_OK ||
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
    TableDefinition wanted = *definition;
    int64_t spared_rows = 0;
    Status status = find_stored(workspace, definition, arena, table, error);
    if (status == STATUS_OK) {
        status = spare_rows(workspace, table, &wanted, &spared_rows, error);
    }
    if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        return status;
    }
    /* The settings' own topics exist by now, so none of them comes to be owned. */
    return ensure_table(workspace, &wanted, true, arena, table, error);
}
