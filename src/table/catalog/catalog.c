/* Opening a catalog. */
#include <stdlib.h>

#include "config/locations.h"
#include "table/catalog/layout.h"

static Status refuse_environment(const char *name, const char *stored, const char *wanted,
                                 Error *error) {
    if (*stored == '\0') {
        error_set(error, STATUS_USAGE,
                  "catalog %s was made without an environment, so it cannot serve \"%s\"", name,
                  wanted);
        return error_hint(error, "give each environment its own data directory and catalog");
    }
    error_set(error, STATUS_USAGE, "catalog %s belongs to the environment \"%s\"", name, stored);
    return error_hint(error, "pass --env %s, or use another data directory and catalog", stored);
}

static Status check_identity(Catalog *catalog, const char *environment, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(
        &transaction, "SELECT environment, uuid, instance FROM varve_catalog", NO_PARAMETERS);
    if (rows_next(&rows)) {
        const char *stored = rows_text(&rows);
        if (strcmp(stored, environment) != 0) {
            transaction.status = refuse_environment(catalog->name, stored, environment, error);
        }
        catalog->uuid = rows_uuid(&rows);
        catalog->instance = rows_uuid(&rows);
        catalog->format_version = (int64_t)layout_migrations.count;
    }
    return transaction_end(&transaction);
}

static const CatalogDriver *driver_of(const char *location) {
    return locations_catalog_is_file(location) ? &catalog_sqlite_driver : &catalog_postgres_driver;
}

char *catalog_name(const char *location) {
    return driver_of(location)->name(location);
}

static Status connect_to(const char *location, bool may_create, Catalog **catalog, Error *error) {
    const CatalogDriver *driver = driver_of(location);
    void *connection = NULL;
    *catalog = NULL;
    Status status = driver->connect(location, may_create, &connection, error);
    if (status == STATUS_OK) {
        *catalog = memory_zeroed(1, sizeof **catalog);
        **catalog = (Catalog){.driver = driver,
                              .connection = connection,
                              .location = string_copy(location),
                              .name = driver->name(location)};
    }
    return status;
}

/* Looks first as a reader, so that opening waits for no writer unless there is work to do. */
static Status prepare(Catalog *catalog, const char *environment, bool may_create, Error *error) {
    int64_t version = 0;
    if (layout_read_version(catalog, layout_migrations, &version, error) != STATUS_OK) {
        return error->status;
    }
    if (version == 0 && !may_create) {
        return error_set(error, STATUS_NOT_FOUND, "there is no catalog %s", catalog->name);
    }
    if (version < (int64_t)layout_migrations.count &&
        layout_migrate(catalog, layout_migrations, environment, error) != STATUS_OK) {
        return error->status;
    }
    return check_identity(catalog, environment, error);
}

static Status open_catalog(const char *location, const char *environment, bool may_create,
                           Catalog **catalog, Error *error) {
    Status status = connect_to(location, may_create, catalog, error);
    if (status == STATUS_OK) {
        status = prepare(*catalog, environment == NULL ? "" : environment, may_create, error);
    }
    if (status != STATUS_OK) {
        catalog_close(*catalog);
        *catalog = NULL;
    }
    return status;
}

Status catalog_open(const char *location, const char *environment, Catalog **catalog,
                    Error *error) {
    return open_catalog(location, environment, true, catalog, error);
}

Status catalog_open_existing(const char *location, const char *environment, Catalog **catalog,
                             Error *error) {
    return open_catalog(location, environment, false, catalog, error);
}

Status catalog_open_blank(Catalog **catalog, Error *error) {
    return open_catalog(CATALOG_IN_MEMORY, NULL, true, catalog, error);
}

Status catalog_connect_again(const Catalog *catalog, Catalog **another, Error *error) {
    Status status = connect_to(catalog->location, true, another, error);
    if (status == STATUS_OK) {
        (*another)->uuid = catalog->uuid;
        (*another)->instance = catalog->instance;
        (*another)->format_version = catalog->format_version;
    }
    return status;
}

void catalog_close(Catalog *catalog) {
    if (catalog != NULL) {
        catalog->driver->disconnect(catalog->connection);
        free(catalog->location);
        free(catalog->name);
        map_free(&catalog->assumed);
        arena_free(&catalog->arena);
    }
    free(catalog);
}

Uuid catalog_uuid(const Catalog *catalog) {
    return catalog->uuid;
}
