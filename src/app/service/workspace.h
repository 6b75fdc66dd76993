/* Composition: the settings, and the stream, store and catalog that they name, each opened when
 * first asked for and closed with the workspace. A Workspace belongs to one thread. */
#pragma once

#include "config/settings.h"
#include "jobs/archive/archiver.h"

typedef struct Workspace Workspace;

/* Where there is no data directory, only WRITE and SERVE always make one. If a mode does not, what
 * would be in it gives STATUS_NOT_FOUND. */
typedef enum {
    WORKSPACE_READ,   /* makes one only to create the configured topics and tables */
    WORKSPACE_LOOK,   /* creates and stores nothing: for dry runs and reports */
    WORKSPACE_CHANGE, /* as READ, but also makes one to record a change to a Kafka cluster */
    WORKSPACE_WRITE,
    WORKSPACE_SERVE, /* as WRITE, and owns the embedded log and serves it on `listen` */
} WorkspaceMode;

/* Touches nothing yet. `settings` must outlive the workspace. */
Workspace *workspace_new(const Settings *settings, WorkspaceMode mode);
/* For another thread of a server: it shares the stream and store of `shared`, which must outlive
 * it, and connects to the catalog when first asked. It takes the configured topics and tables as
 * made. */
Workspace *workspace_branch(const Settings *settings, const ArchiveContext *shared);
/* Before the stream is opened in a WORKSPACE_SERVE. `gate` must outlive the workspace. */
void workspace_set_gate(Workspace *workspace, struct Gate *gate);
/* Whether the topics and tables of `settings` could be made or changed, in a workspace that has
 * opened everything. It changes nothing. */
MUST_CHECK Status workspace_try_settings(Workspace *workspace, const Settings *settings,
                                         Error *error);
/* They must name the same stream, store and catalog. The earlier ones are then out of use. */
void workspace_replace_settings(Workspace *workspace, const Settings *settings);
void workspace_close(Workspace *workspace);
const Settings *workspace_settings(const Workspace *workspace);
SchemaRegistry *workspace_registry(const Workspace *workspace);
/* Whether there is no catalog and this workspace would make none, so that a list of tables is
 * simply empty. */
bool workspace_has_no_catalog(const Workspace *workspace);
/* Likewise for the stream. */
bool workspace_has_no_topics(const Workspace *workspace);

/* Before the tables are first needed: a definition that the file has changed is stored, as in a
 * WORKSPACE_SERVE, and a running server acts on it. Otherwise it holds for this workspace alone. */
void workspace_store_definitions(Workspace *workspace);
/* Likewise: a shorter ttl is taken even if rows would expire, which the user has agreed to. */
void workspace_let_rows_expire(Workspace *workspace);
/* Before anything is opened: no configured table is to be created or brought up to date. */
void workspace_leave_tables_as_stored(Workspace *workspace);

/* Before records are sent to `topic`, or with NULL before a server takes any: refuses an embedded
 * log whose catalog is older than its storage. */
MUST_CHECK Status workspace_check_takes_records(Workspace *workspace, const char *topic,
                                                Error *error);

/* Also creates the configured topics and tables that do not exist yet. */
MUST_CHECK Status workspace_stream(Workspace *workspace, Stream **stream, Error *error);
/* Also creates the configured tables that do not exist yet, which alone opens the stream. */
MUST_CHECK Status workspace_catalog(Workspace *workspace, Catalog **catalog, Error *error);
MUST_CHECK Status workspace_store(Workspace *workspace, Store **store, Error *error);
/* All three. */
MUST_CHECK Status workspace_archive_context(Workspace *workspace, ArchiveContext *context,
                                            Error *error);

/* As workspace_catalog, but creates no table, so it needs no storage. */
MUST_CHECK Status workspace_catalog_as_is(Workspace *workspace, Catalog **catalog, Error *error);
/* The catalog and the store alone. Storage that is not this catalog's is here something found to
 * be wrong, STATUS_CORRUPT, rather than bad usage. */
MUST_CHECK Status workspace_upkeep_context(Workspace *workspace, ArchiveContext *context,
                                           Error *error);
/* As workspace_stream, but creates no topic. */
MUST_CHECK Status workspace_upkeep_stream(Workspace *workspace, Stream **stream, Error *error);

/* Makes what new settings ask for, and each table that was waiting for a `managed: false` topic.
 * A command that runs for long calls this now and then. */
MUST_CHECK Status workspace_catch_up(Workspace *workspace, Error *error);

/* Creates the topic, as configured or with defaults, unless it exists. STATUS_NOT_FOUND for an
 * absent one that is `managed: false`. `was_created` may be NULL. */
MUST_CHECK Status workspace_ensure_topic(Workspace *workspace, const char *name, bool *was_created,
                                         Error *error);
/* Checks the definition, and creates the table and its topic if need be. The table owns a topic
 * that this call made, unless the settings name that topic. */
MUST_CHECK Status workspace_ensure_table(Workspace *workspace, const TableDefinition *definition,
                                         Arena *arena, Table *table, Error *error);
/* A table of the settings' project. STATUS_NOT_FOUND, with the nearest name as a hint. */
MUST_CHECK Status workspace_find_table(Workspace *workspace, const char *name, Arena *arena,
                                       Table *table, Error *error);
