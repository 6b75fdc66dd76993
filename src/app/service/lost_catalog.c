#include "app/service/lost_catalog.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/service/storage_marker.h"
#include "base/fault.h"
#include "stream/client/data_lock.h"
#include "table/catalog/images.h"
#include "table/iceberg/publish.h"
#include "table/iceberg/restore.h"

#define REBUILD_HINT                                                                               \
    "\"varve catalog rebuild\" makes a lost catalog again from its storage; any other needs its "  \
    "own data directory and storage"

static bool is_absent(const char *path) {
    return access(path, F_OK) != 0 && errno == ENOENT;
}

/* STATUS_NOT_FOUND only if the storage itself says that it has none. */
static Status find_owner(const Settings *settings, Uuid *owner, Error *error) {
    Store *store = NULL;
    Status status = store_open_existing(settings->storage, &store, error);
    if (status == STATUS_OK) {
        status = storage_marker_read(store, owner, error);
    }
    store_close(store);
    return status;
}

Status lost_catalog_check_absent(const Settings *settings, Error *error) {
    Uuid owner;
    char *log = string_format("%s/" STREAM_LOG_FOLDER, settings->data_dir);
    bool has_log = access(log, F_OK) == 0;
    free(log);
    Status status = has_log ? STATUS_OK : find_owner(settings, &owner, error);
    if (status != STATUS_OK) {
        return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    }
    char *name = catalog_name(settings->catalog);
    if (has_log) {
        error_set(error, STATUS_USAGE, "the catalog %s is missing, though %s has been in use", name,
                  settings->data_dir);
    } else {
        error_set(error, STATUS_USAGE,
                  "there is no catalog %s, and the storage belongs to another catalog", name);
    }
    free(name);
    return error_hint(error, REBUILD_HINT);
}

Status lost_catalog_open(const Settings *settings, Catalog **catalog, Error *error) {
    Status status = catalog_open_existing(settings->catalog, settings->environment, catalog, error);
    if (status != STATUS_NOT_FOUND) {
        return status;
    }
    Error lost;
    if (lost_catalog_check_absent(settings, &lost) == STATUS_OK) {
        return catalog_open(settings->catalog, settings->environment, catalog, error);
    }
    /* Another process may be making all three now, and makes the catalog first. */
    status = catalog_open_existing(settings->catalog, settings->environment, catalog, error);
    if (status == STATUS_NOT_FOUND) {
        *error = lost;
        return lost.status;
    }
    return status;
}

static Status count_tables(Catalog *catalog, size_t *count, Error *error) {
    Arena arena = {0};
    TableList tables = {0};
    Status status = catalog_list_tables(catalog, NULL, &arena, &tables, error);
    *count = tables.count;
    arena_free(&arena);
    return status;
}

Status lost_catalog_check_empty(const Settings *settings, Catalog *catalog, Error *error) {
    size_t count = 0;
    Uuid owner = {0};
    Status status = count_tables(catalog, &count, error);
    if (status != STATUS_OK || count > 0) {
        return status;
    }
    status = find_owner(settings, &owner, error);
    /* No table holds Kafka's retention, so there the wrong catalog does no harm without storage. */
    if (status != STATUS_OK) {
        return status == STATUS_NOT_FOUND || settings->uses_kafka ? STATUS_OK : status;
    }
    if (uuid_equal(owner, catalog_uuid(catalog))) {
        return STATUS_OK;
    }
    char *name = catalog_name(settings->catalog);
    error_set(error, STATUS_USAGE,
              "the catalog %s is empty, and the storage belongs to another catalog", name);
    free(name);
    return error_hint(error, REBUILD_HINT);
}

Status lost_catalog_check_current(const Settings *settings, Catalog *catalog, const char *topic,
                                  Error *error) {
    Arena arena = {0};
    TableList tables = {0};
    Store *store = NULL;
    bool is_old = false;
    Status status = catalog_list_tables(catalog, NULL, &arena, &tables, error);
    for (size_t i = 0; i < tables.count && status == STATUS_OK; i++) {
        if (topic != NULL && strcmp(tables.items[i].definition.topic, topic) != 0) {
            continue;
        }
        if (store == NULL && store_open_existing(settings->storage, &store, error) != STATUS_OK) {
            break;
        }
        status = iceberg_check_not_newer(store, catalog, &tables.items[i], error);
        is_old = status == STATUS_USAGE;
    }
    store_close(store);
    arena_free(&arena);
    return is_old ? STATUS_USAGE : STATUS_OK;
}

static Status lock_data_directory(const Settings *settings, DataLock *lock, Error *error) {
    if (data_lock_open(lock, settings->data_dir, error) != STATUS_OK) {
        return error->status;
    }
    if (data_lock_take(lock, error) == STATUS_UNAVAILABLE) {
        error_set(error, STATUS_CONFLICT, "another varve command is running on %s",
                  settings->data_dir);
        return error_hint(error, "stop it first");
    }
    return STATUS_OK;
}

static Status check_file_is_free(const Settings *settings, Error *error) {
    if (is_absent(settings->catalog)) {
        return STATUS_OK;
    }
    Catalog *catalog = NULL;
    size_t count = 0;
    Status status = catalog_open(settings->catalog, settings->environment, &catalog, error);
    if (status == STATUS_OK) {
        status = count_tables(catalog, &count, error);
    }
    catalog_close(catalog);
    if (status == STATUS_OK && count == 0) {
        return STATUS_OK;
    }
    if (status == STATUS_OK) {
        error_set(error, STATUS_EXISTS, "%s is there, and has tables", settings->catalog);
    }
    error->status = STATUS_EXISTS;
    return error_hint(error,
                      "a catalog is never overwritten; to replace this one, move it away first");
}

/* A journal left by a deleted database would be played into its successor. */
static Status remove_database(const char *path, Arena *arena, Error *error) {
    static const char *const suffixes[] = {"", "-wal", "-shm"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        Status status = file_remove(arena_format(arena, "%s%s", path, suffixes[i]), error);
        if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
            return status;
        }
    }
    return STATUS_OK;
}

typedef struct {
    const Settings *settings;
    bool allows_empty;
    Store *store;
    Arena arena;
} Rebuild;

static Status fill(void *context, Catalog *catalog, Error *error) {
    Rebuild *job = context;
    Store *store = job->store;
    Uuid owner;
    size_t count = 0;
    Status status = storage_marker_read(store, &owner, error);
    bool is_marked = status == STATUS_OK;
    if ((!is_marked && status != STATUS_NOT_FOUND) ||
        (is_marked && catalog_restore_identity(catalog, owner, error) != STATUS_OK) ||
        iceberg_restore_tables(store, catalog, error) != STATUS_OK ||
        count_tables(catalog, &count, error) != STATUS_OK) {
        return error->status;
    }
    if (is_marked || count > 0 || job->allows_empty) {
        return fault_check("rebuild.built", NULL, error);
    }
    error_set(error, STATUS_NOT_FOUND, "%s has nothing of Varve's",
              store_locate(store, "", &job->arena));
    return error_hint(error, "check the storage setting, and that its disk is mounted; if there "
                             "never was a table, pass --allow-empty");
}

static Status build(Rebuild *job, const char *location, Error *error) {
    Catalog *catalog = NULL;
    Status status = catalog_open(location, job->settings->environment, &catalog, error);
    if (status == STATUS_OK) {
        status = catalog_restore(catalog, fill, job, error);
    }
    catalog_close(catalog);
    return status;
}

static Status put_in_place(const char *built, const char *path, Arena *arena, Error *error) {
    const char *slash = strrchr(path, '/');
    const char *folder =
        slash == NULL ? "." : arena_copy(arena, slice_of(path, (size_t)(slash - path) + 1));
    /* Closing moves the journal into the file, but does not say whether it could. */
    if (!is_absent(arena_format(arena, "%s-wal", built))) {
        return error_set(error, STATUS_IO, "cannot finish writing %s", built);
    }
    if (remove_database(path, arena, error) != STATUS_OK ||
        file_rename(built, path, error) != STATUS_OK) {
        return error->status;
    }
    return directory_sync(folder, error);
}

static Status rebuild_file(Rebuild *job, Error *error) {
    const char *path = job->settings->catalog;
    const char *built = arena_format(&job->arena, "%s.rebuilt", path);
    if (check_file_is_free(job->settings, error) != STATUS_OK ||
        remove_database(built, &job->arena, error) != STATUS_OK ||
        build(job, built, error) != STATUS_OK ||
        put_in_place(built, path, &job->arena, error) != STATUS_OK) {
        Error ignored;
        remove_database(built, &job->arena, &ignored);
        return error->status;
    }
    return STATUS_OK;
}

static Status rebuild_on_server(Rebuild *job, Error *error) {
    Status status = build(job, job->settings->catalog, error);
    return status == STATUS_EXISTS
               ? error_hint(error, "a catalog is never overwritten; to replace this one, stop its "
                                   "workers and name an empty database or schema")
               : status;
}

Status lost_catalog_rebuild(const Settings *settings, bool allows_empty, Error *error) {
    Rebuild job = {.settings = settings, .allows_empty = allows_empty};
    DataLock lock = {0};
    bool is_data_in_play = settings->catalog_is_local || !settings->uses_kafka;
    Status status = is_data_in_play ? lock_data_directory(settings, &lock, error) : STATUS_OK;
    if (status == STATUS_OK) {
        status = store_open(settings->storage, &job.store, error);
    }
    if (status == STATUS_OK) {
        status =
            settings->catalog_is_local ? rebuild_file(&job, error) : rebuild_on_server(&job, error);
    }
    store_close(job.store);
    data_lock_close(&lock);
    arena_free(&job.arena);
    return status == STATUS_OK ? status : error_prefix(error, "cannot rebuild the catalog");
}
