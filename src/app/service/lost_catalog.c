#include "app/service/lost_catalog.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/service/storage_marker.h"
#include "base/fault.h"
#include "stream/client/data_lock.h"
#include "table/catalog/images.h"
#include "table/iceberg/restore.h"

#define REBUILD_HINT                                                                               \
    "\"varve catalog rebuild\" makes a lost catalog again from its storage; any other needs its "  \
    "own data directory and storage"

static bool is_absent(const char *path) {
    return access(path, F_OK) != 0 && errno == ENOENT;
}

/* False where the storage cannot say. */
static bool find_owner(const Settings *settings, Uuid *owner) {
    Error ignored;
    Store *store = NULL;
    bool has_owner = store_open_existing(settings->storage, &store, &ignored) == STATUS_OK &&
                     storage_marker_read(store, owner, &ignored) == STATUS_OK;
    store_close(store);
    return has_owner;
}

Status lost_catalog_check_absent(const Settings *settings, Error *error) {
    if (!is_absent(settings->catalog)) {
        return STATUS_OK;
    }
    Uuid owner;
    char *log = string_format("%s/" STREAM_LOG_FOLDER, settings->data_dir);
    bool has_log = access(log, F_OK) == 0;
    free(log);
    /* Another process may be making all three now, and makes the catalog first. */
    if ((!has_log && !find_owner(settings, &owner)) || !is_absent(settings->catalog)) {
        return STATUS_OK;
    }
    if (has_log) {
        error_set(error, STATUS_USAGE, "the catalog %s is missing, though %s has been in use",
                  settings->catalog, settings->data_dir);
    } else {
        error_set(error, STATUS_USAGE,
                  "there is no catalog %s, and the storage belongs to another catalog",
                  settings->catalog);
    }
    return error_hint(error, REBUILD_HINT);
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
    Uuid owner;
    Status status = count_tables(catalog, &count, error);
    if (status != STATUS_OK || count > 0 || !find_owner(settings, &owner) ||
        uuid_equal(owner, catalog_uuid(catalog))) {
        return status;
    }
    error_set(error, STATUS_USAGE,
              "the catalog %s is empty, and the storage belongs to another catalog",
              settings->catalog);
    return error_hint(error, REBUILD_HINT);
}

static Status check_not_in_use(const Settings *settings, DataLock *lock, Error *error) {
    if (data_lock_open(lock, settings->data_dir, error) != STATUS_OK) {
        return error->status;
    }
    if (data_lock_take(lock, error) == STATUS_UNAVAILABLE) {
        error_set(error, STATUS_CONFLICT, "another varve command is running on %s",
                  settings->data_dir);
        return error_hint(error, "stop it first");
    }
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

static Status fill(Catalog *catalog, Store *store, bool allows_empty, Arena *arena, Error *error) {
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
    if (is_marked || count > 0 || allows_empty) {
        return STATUS_OK;
    }
    error_set(error, STATUS_NOT_FOUND, "%s has nothing of Varve's", store_locate(store, "", arena));
    return error_hint(error, "check the storage setting, and that its disk is mounted; if there "
                             "never was a table, pass --allow-empty");
}

static Status build(const Settings *settings, const char *path, bool allows_empty, Arena *arena,
                    Error *error) {
    Store *store = NULL;
    Catalog *catalog = NULL;
    bool is_built = store_open(settings->storage, &store, error) == STATUS_OK &&
                    remove_database(path, arena, error) == STATUS_OK &&
                    catalog_open(path, settings->environment, &catalog, error) == STATUS_OK &&
                    fill(catalog, store, allows_empty, arena, error) == STATUS_OK;
    catalog_close(catalog);
    store_close(store);
    if (!is_built) {
        return error->status;
    }
    /* Closing moves the journal into the file, but does not say whether it could. */
    return is_absent(arena_format(arena, "%s-wal", path))
               ? fault_check("rebuild.built", path, error)
               : error_set(error, STATUS_IO, "cannot finish writing %s", path);
}

static Status put_in_place(const char *built, const char *path, Arena *arena, Error *error) {
    const char *slash = strrchr(path, '/');
    const char *folder =
        slash == NULL ? "." : arena_copy(arena, slice_of(path, (size_t)(slash - path) + 1));
    if (remove_database(path, arena, error) != STATUS_OK ||
        file_rename(built, path, error) != STATUS_OK) {
        return error->status;
    }
    return directory_sync(folder, error);
}

Status lost_catalog_rebuild(const Settings *settings, bool allows_empty, Error *error) {
    Arena arena = {0};
    DataLock lock = {0};
    const char *built = arena_format(&arena, "%s.rebuilt", settings->catalog);
    Status status = check_not_in_use(settings, &lock, error);
    if (status == STATUS_OK &&
        (build(settings, built, allows_empty, &arena, error) != STATUS_OK ||
         put_in_place(built, settings->catalog, &arena, error) != STATUS_OK)) {
        status = error->status;
        Error ignored;
        remove_database(built, &arena, &ignored);
    }
    data_lock_close(&lock);
    arena_free(&arena);
    return status == STATUS_OK ? status : error_prefix(error, "cannot rebuild the catalog");
}
