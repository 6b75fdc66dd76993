#include "table/store/store.h"

#include <stdlib.h>

#include "base/fault.h"
#include "base/text.h"
#include "table/store/driver.h"

struct Store {
    const StoreDriver *driver;
    void *state;
    const char *anchor; /* or NULL */
};

struct StoreUpload {
    const StoreDriver *driver;
    void *handle;
    char *path;
};

struct StoreObject {
    const StoreDriver *driver;
    void *handle;
    char *path;
};

static Status check_path(const char *path, Error *error) {
    for (const char *name = path;;) {
        Slice step = slice_of(name, strcspn(name, "/"));
        if (step.size == 0 || slice_is(step, ".") || slice_is(step, "..")) {
            return error_set(error, STATUS_INVALID, "\"%s\" is not a path inside the storage",
                             text_excerpt(slice_of_string(path)).text);
        }
        if (name[step.size] == '\0') {
            return STATUS_OK;
        }
        name += step.size + 1;
    }
}

static Status pass_fault_point(const char *point, const char *verb, const char *path,
                               Error *error) {
    int code = fault_point(point, path);
    return code == 0 ? STATUS_OK : error_from_errno(error, code, "cannot %s %s", verb, path);
}

static Status open_location(const char *location, bool may_create, Store **store, Error *error) {
    *store = NULL;
    const char *scheme_end = strstr(location, "://");
    if (scheme_end != NULL && strncmp(location, "file://", strlen("file://")) != 0) {
        /* Only the scheme is shown, since the rest may hold a password. */
        error_set(error, STATUS_UNSUPPORTED, "storage of the kind \"%.*s\" is not supported",
                  (int)(scheme_end - location), location);
        return error_hint(error, "name a directory");
    }
    Store opened = {.driver = &store_directory_driver};
    if (opened.driver->open(location, may_create, &opened.state, error) != STATUS_OK) {
        return error_prefix(error, "storage");
    }
    *store = memory_zeroed(1, sizeof **store);
    **store = opened;
    return STATUS_OK;
}

Status store_open(const char *location, Store **store, Error *error) {
    return open_location(location, true, store, error);
}

Status store_open_existing(const char *location, Store **store, Error *error) {
    return open_location(location, false, store, error);
}

void store_close(Store *store) {
    if (store != NULL) {
        store->driver->close(store->state);
    }
    free(store);
}

const char *store_locate(const Store *store, const char *path, Arena *arena) {
    return store->driver->locate(store->state, path, arena);
}

void store_set_anchor(Store *store, const char *path) {
    store->anchor = path;
}

/* `path` is what the caller is about to write, or has not found. */
static Status check_anchor(Store *store, const char *path, Error *error) {
    if (store->anchor == NULL || strcmp(path, store->anchor) == 0) {
        return STATUS_OK;
    }
    void *handle = NULL;
    Status status = store->driver->object_open(store->state, store->anchor, &handle, error);
    if (status == STATUS_OK) {
        store->driver->object_close(handle);
    }
    if (status != STATUS_NOT_FOUND) {
        return status;
    }
    Arena arena = {0};
    error_set(error, STATUS_UNAVAILABLE, "the storage has gone: %s is no longer there",
              store_locate(store, store->anchor, &arena));
    arena_free(&arena);
    return error_hint(
        error,
        "mount its disk again; if only that file was deleted, `varve vacuum` writes it anew");
}

static Status confirm_absence(Store *store, const char *path, Status status, Error *error) {
    return status == STATUS_NOT_FOUND && check_anchor(store, path, error) != STATUS_OK
               ? error->status
               : status;
}

Status store_upload_begin(Store *store, const char *path, StoreUpload **upload, Error *error) {
    *upload = NULL;
    void *handle = NULL;
    if (check_path(path, error) != STATUS_OK || check_anchor(store, path, error) != STATUS_OK ||
        store->driver->upload_begin(store->state, path, &handle, error) != STATUS_OK) {
        return error->status;
    }
    *upload = memory_zeroed(1, sizeof **upload);
    **upload = (StoreUpload){store->driver, handle, string_copy(path)};
    return STATUS_OK;
}

Status store_upload_append(StoreUpload *upload, Slice bytes, Error *error) {
    return upload->driver->upload_append(upload->handle, bytes, error);
}

Status store_upload_finish(StoreUpload *upload, Error *error) {
    if (pass_fault_point("store.put", "store", upload->path, error) != STATUS_OK) {
        store_upload_abandon(upload);
        return error->status;
    }
    Status status = upload->driver->upload_finish(upload->handle, error);
    if (status == STATUS_OK) {
        status = pass_fault_point("store.put.reply", "store", upload->path, error);
    }
    free(upload->path);
    free(upload);
    return status;
}

void store_upload_abandon(StoreUpload *upload) {
    if (upload != NULL) {
        upload->driver->upload_abandon(upload->handle);
        free(upload->path);
    }
    free(upload);
}

Status store_put(Store *store, const char *path, Slice bytes, Error *error) {
    StoreUpload *upload = NULL;
    if (store_upload_begin(store, path, &upload, error) != STATUS_OK ||
        store_upload_append(upload, bytes, error) != STATUS_OK) {
        store_upload_abandon(upload);
        return error->status;
    }
    return store_upload_finish(upload, error);
}

Status store_replace(Store *store, const char *path, Slice bytes, Error *error) {
    if (check_path(path, error) != STATUS_OK ||
        pass_fault_point("store.put", "store", path, error) != STATUS_OK ||
        check_anchor(store, path, error) != STATUS_OK ||
        store->driver->replace(store->state, path, bytes, error) != STATUS_OK) {
        return error->status;
    }
    return pass_fault_point("store.put.reply", "store", path, error);
}

Status store_object_open(Store *store, const char *path, StoreObject **object, Error *error) {
    *object = NULL;
    void *handle = NULL;
    if (check_path(path, error) != STATUS_OK ||
        store->driver->object_open(store->state, path, &handle, error) != STATUS_OK) {
        return confirm_absence(store, path, error->status, error);
    }
    *object = memory_zeroed(1, sizeof **object);
    **object = (StoreObject){store->driver, handle, string_copy(path)};
    return STATUS_OK;
}

Status store_object_read(StoreObject *object, uint64_t position, void *into, size_t size,
                         Error *error) {
    if (pass_fault_point("store.get", "read", object->path, error) != STATUS_OK) {
        return error->status;
    }
    return object->driver->object_read(object->handle, position, into, size, error);
}

void store_object_close(StoreObject *object) {
    if (object != NULL) {
        object->driver->object_close(object->handle);
        free(object->path);
    }
    free(object);
}

Status store_get(Store *store, const char *path, size_t max_bytes, Buffer *into, Error *error) {
    if (check_path(path, error) != STATUS_OK ||
        pass_fault_point("store.get", "read", path, error) != STATUS_OK) {
        return error->status;
    }
    return confirm_absence(store, path,
                           store->driver->get(store->state, path, max_bytes, into, error), error);
}

Status store_list_with_folders(Store *store, const char *prefix, StoreVisitor visit, void *context,
                               Error *error) {
    if ((*prefix != '\0' && check_path(prefix, error) != STATUS_OK) ||
        pass_fault_point("store.list", "list", prefix, error) != STATUS_OK) {
        return error->status;
    }
    Status status = store->driver->list(store->state, prefix, visit, context, error);
    return status == STATUS_END ? STATUS_OK : status;
}

typedef struct {
    StoreVisitor visit;
    void *context;
} ObjectVisitor;

static Status visit_if_object(void *context, const StoreEntry *entry, Error *error) {
    const ObjectVisitor *visitor = context;
    return entry->is_empty_folder ? STATUS_OK : visitor->visit(visitor->context, entry, error);
}

Status store_list(Store *store, const char *prefix, StoreVisitor visit, void *context,
                  Error *error) {
    return store_list_with_folders(store, prefix, visit_if_object, &(ObjectVisitor){visit, context},
                                   error);
}

Status store_delete(Store *store, const char *path, Error *error) {
    if (check_path(path, error) != STATUS_OK ||
        pass_fault_point("store.delete", "delete", path, error) != STATUS_OK) {
        return error->status;
    }
    return check_anchor(store, path, error) == STATUS_OK
               ? store->driver->remove(store->state, path, error)
               : error->status;
}
