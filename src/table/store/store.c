#include "table/store/store.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/fault.h"
#include "base/text.h"
#include "table/store/driver.h"
#include "table/store/s3_session.h"

struct Store {
    const StoreDriver *driver;
    void *state;
    const char *anchor; /* or NULL */
    _Atomic int64_t anchor_trusted_until_us;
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

bool store_path_is_valid(const char *path) {
    for (const char *name = path;;) {
        Slice step = slice_of(name, strcspn(name, "/"));
        if (step.size == 0 || slice_is(step, ".") || slice_is(step, "..")) {
            return false;
        }
        if (name[step.size] == '\0') {
            return true;
        }
        name += step.size + 1;
    }
}

static Status check_path(const char *path, Error *error) {
    return store_path_is_valid(path)
               ? STATUS_OK
               : error_set(error, STATUS_INVALID, "\"%s\" is not a path inside the storage",
                           text_excerpt(slice_of_string(path)).text);
}

static Status pass_fault_point(const char *point, const char *verb, const char *path,
                               Error *error) {
    int code = fault_point(point, path);
    return code == 0 ? STATUS_OK : error_from_errno(error, code, "cannot %s %s", verb, path);
}

void store_configure_s3(const S3Settings *settings) {
    s3_session_configure(settings);
}

static Status open_location(const char *location, bool may_create, Store **store, Error *error) {
    *store = NULL;
    const char *scheme_end = strstr(location, "://");
    bool is_s3 = strncmp(location, "s3://", strlen("s3://")) == 0;
    if (scheme_end != NULL && !is_s3 && strncmp(location, "file://", strlen("file://")) != 0) {
        /* Only the scheme is shown, since the rest may hold a password. */
        error_set(error, STATUS_UNSUPPORTED, "storage of the kind \"%.*s\" is not supported",
                  (int)(scheme_end - location), location);
        return error_hint(error, "name a directory, or s3://BUCKET/PREFIX");
    }
    Store opened = {.driver = is_s3 ? &store_s3_driver : &store_directory_driver};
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

PropertyList store_reader_properties(const Store *store, Arena *arena) {
    return store->driver->reader_properties == NULL
               ? (PropertyList){0}
               : store->driver->reader_properties(store->state, arena);
}

StoreTraits store_traits(const Store *store) {
    return store->driver->traits;
}

static void trust_anchor(Store *store) {
    store->anchor_trusted_until_us = clock_steady_us() + store->driver->anchor_trust_us;
}

void store_set_anchor(Store *store, const char *path) {
    store->anchor = path;
    trust_anchor(store);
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
        trust_anchor(store);
    }
    if (status != STATUS_NOT_FOUND) {
        return status;
    }
    store->anchor_trusted_until_us = 0;
    Arena arena = {0};
    error_set(error, STATUS_UNAVAILABLE, "the storage has gone: %s is no longer there",
              store_locate(store, store->anchor, &arena));
    arena_free(&arena);
    return error_hint(error, "%s; if only that file was deleted, `varve vacuum` writes it anew",
                      store->driver->gone_hint);
}

/* Where each look costs a request, a recent one will do. */
static Status check_before_change(Store *store, const char *path, Error *error) {
    return clock_steady_us() < store->anchor_trusted_until_us ? STATUS_OK
                                                              : check_anchor(store, path, error);
}

static Status confirm_absence(Store *store, const char *path, Status status, Error *error) {
    return status == STATUS_NOT_FOUND && check_anchor(store, path, error) != STATUS_OK
               ? error->status
               : status;
}

Status store_upload_begin(Store *store, const char *path, StoreUpload **upload, Error *error) {
    *upload = NULL;
    void *handle = NULL;
    if (check_path(path, error) != STATUS_OK ||
        check_before_change(store, path, error) != STATUS_OK ||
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
        check_before_change(store, path, error) != STATUS_OK ||
        store->driver->replace(store->state, path, bytes, error) != STATUS_OK) {
        return error->status;
    }
    return pass_fault_point("store.put.reply", "store", path, error);
}

void store_expect(Store *store, const char *path) {
    if (store->driver->expect != NULL && store_path_is_valid(path)) {
        store->driver->expect(store->state, path);
    }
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
    return store_delete_many(store, &path, 1, NULL, error);
}

static Status delete_batch(Store *store, const char *const *paths, size_t count, bool *is_deleted,
                           Error *error) {
    for (size_t i = 0; i < count; i++) {
        if (check_path(paths[i], error) != STATUS_OK ||
            pass_fault_point("store.delete", "delete", paths[i], error) != STATUS_OK) {
            return error->status;
        }
    }
    return check_before_change(store, paths[0], error) == STATUS_OK
               ? store->driver->remove(store->state, paths, count, is_deleted, error)
               : error->status;
}

Status store_delete_many(Store *store, const char *const *paths, size_t count, bool *is_deleted,
                         Error *error) {
    size_t step = store->driver->traits.deletes_per_request;
    bool *outcomes = memory_zeroed(count + 1, sizeof(bool));
    Status status = STATUS_OK;
    for (size_t done = 0; done < count && status == STATUS_OK; done += step) {
        status =
            delete_batch(store, paths + done, MIN_OF(count - done, step), outcomes + done, error);
    }
    if (is_deleted != NULL) {
        memcpy(is_deleted, outcomes, count * sizeof(bool));
    }
    free(outcomes);
    return status;
}

Status store_list_uploads(Store *store, StoreVisitor visit, void *context, Error *error) {
    Status status = store->driver->list_uploads == NULL
                        ? STATUS_OK
                        : store->driver->list_uploads(store->state, visit, context, error);
    return status == STATUS_END ? STATUS_OK : status;
}

Status store_abort_upload(Store *store, const StoreEntry *upload, Error *error) {
    ASSERT(upload->upload_id != NULL);
    return check_before_change(store, upload->path, error) == STATUS_OK
               ? store->driver->abort_upload(store->state, upload, error)
               : error->status;
}
