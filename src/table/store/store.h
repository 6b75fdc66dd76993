/* The store seam: immutable objects under paths relative to the storage root. Threads may share
 * a Store. A path is names joined by single slashes; any other, or one with "." or "..", is
 * STATUS_INVALID. Fault points, with the path as subject: store.put (before an object appears),
 * store.put.reply (after), store.get, store.list, store.delete. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

typedef struct Store Store;

/* `location` is a directory, plain or as a file:// URL; it is created if need be. */
MUST_CHECK Status store_open(const char *location, Store **store, Error *error);
/* Creates nothing: STATUS_NOT_FOUND if the location is not there. */
MUST_CHECK Status store_open_existing(const char *location, Store **store, Error *error);
void store_close(Store *store);
/* Before the store is shared. While the file `path`, a constant, is absent, as under a disk that
 * has been unmounted, nothing is written, deleted or "not found": each is STATUS_UNAVAILABLE. */
void store_set_anchor(Store *store, const char *path);
/* The path as other programs know it: absolute, or a URL. */
const char *store_locate(const Store *store, const char *path, Arena *arena);

/* An object on its way in. It appears whole and durable, and never replaces another. */
typedef struct StoreUpload StoreUpload;

MUST_CHECK Status store_upload_begin(Store *store, const char *path, StoreUpload **upload,
                                     Error *error);
MUST_CHECK Status store_upload_append(StoreUpload *upload, Slice bytes, Error *error);
/* Frees the upload either way. STATUS_EXISTS if the path is taken. */
MUST_CHECK Status store_upload_finish(StoreUpload *upload, Error *error);
/* Accepts NULL. */
void store_upload_abandon(StoreUpload *upload);
MUST_CHECK Status store_put(Store *store, const char *path, Slice bytes, Error *error);

/* For the rare object that changes: a reader gets the old bytes or the new, never a mix. */
MUST_CHECK Status store_replace(Store *store, const char *path, Slice bytes, Error *error);

/* An object opened for ranged reads. */
typedef struct StoreObject StoreObject;

MUST_CHECK Status store_object_open(Store *store, const char *path, StoreObject **object,
                                    Error *error);
/* Exactly `size` bytes, or STATUS_CORRUPT. */
MUST_CHECK Status store_object_read(StoreObject *object, uint64_t position, void *into, size_t size,
                                    Error *error);
void store_object_close(StoreObject *object);
/* Appends the whole object to `into`, or gives STATUS_LIMIT. */
MUST_CHECK Status store_get(Store *store, const char *path, size_t max_bytes, Buffer *into,
                            Error *error);

typedef struct {
    const char *path;
    uint64_t size_bytes;
    int64_t modified_us;
    bool is_empty_folder;
} StoreEntry;

/* Returns STATUS_OK to go on, STATUS_END to stop, or an error. */
typedef Status (*StoreVisitor)(void *context, const StoreEntry *entry, Error *error);

/* Every object below the folder `prefix` ("" for the root), in no particular order. Links are not
 * followed. What an unfinished upload has left may show, under a path that ends in ".tmp". */
MUST_CHECK Status store_list(Store *store, const char *prefix, StoreVisitor visit, void *context,
                             Error *error);
/* The same, and the empty folders too, where storage has such things. store_delete removes one,
 * unless an upload has moved in. */
MUST_CHECK Status store_list_with_folders(Store *store, const char *prefix, StoreVisitor visit,
                                          void *context, Error *error);
/* An object that is already gone is no error. */
MUST_CHECK Status store_delete(Store *store, const char *path, Error *error);
