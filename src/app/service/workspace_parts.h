/* What workspace.c and provisioning.c share. */
#pragma once

#include "app/service/table_holds.h"
#include "app/service/workspace.h"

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
    bool has_blank_catalog; /* one in memory stands in for a catalog that is yet to be made */
    bool stores_definitions;
    bool may_expire_rows;
    bool has_ensured_topics;
    bool has_ensured_tables;
    bool has_waiting_tables; /* whose topic is someone else's to create */
};

/* As workspace_archive_context, but creates no topic or table. */
MUST_CHECK Status workspace_open_all(Workspace *workspace, ArchiveContext *context, Error *error);
