/* The store seam: immutable objects under paths relative to the storage root. Threads may share
 * a Store. A path is names joined by single slashes; any other, or one with "." or "..", is
 * STATUS_INVALID. Fault points, with the path as subject: store.put (before an object appears),
 * store.put.reply (after), store.get, store.list, store.delete. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "config/property.h"
#include "config/s3_settings.h"

typedef struct Store Store;

/* Before the first s3:// location is opened. All of a process's stores share these settings, and
 * with them their credentials and connections. */
void store_configure_s3(const S3Settings *settings);
/* `location` is s3://BUCKET/PREFIX, or a directory, plain or as a file:// URL, which is created if
 * need be. A bucket is not contacted before the first operation. */
MUST_CHECK Status store_open(const char *location, Store **store, Error *error);
/* Creates nothing: STATUS_NOT_FOUND if the directory is not there. */
MUST_CHECK Status store_open_existing(const char *location, Store **store, Error *error);
void store_close(Store *store);
/* Before the store is shared. While the file `path`, a constant, is absent, as under a disk that
 * has been unmounted, nothing is written, deleted or "not found": each is STATUS_UNAVAILABLE. */
void store_set_anchor(Store *store, const char *path);
/* The path as other programs know it: absolute, or a URL. */
const char *store_locate(const Store *store, const char *path, Arena *arena);
/* What an Iceberg reader needs to reach those, under Iceberg's names. Never credentials. */
PropertyList store_reader_properties(const Store *store, Arena *arena);

enum { STORE_MAX_DELETES = 1000 };

typedef struct {
    size_t deletes_per_request; /* from 1 to STORE_MAX_DELETES */
    size_t reads_ahead;         /* how many files are worth announcing to store_expect */
    bool has_folders;           /* and with them ".tmp" files: what only a listing can find */
} StoreTraits;

StoreTraits store_traits(const Store *store);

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

/* Says that the object will soon be opened or got, so that a distant store can begin. That read
 * may then show it as it was a few seconds before. */
void store_expect(Store *store, const char *path);

/* An object opened for ranged reads, by one thread at a time. */
typedef struct StoreObject StoreObject;

MUST_CHECK Status store_object_open(Store *store, const char *path, StoreObject **object,
                                    Error *error);
/* Exactly `size` bytes, or STATUS_CORRUPT. May be STATUS_NOT_FOUND if it was deleted meanwhile. */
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
    const char *upload_id; /* only from store_list_uploads */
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
/* Deletes distinct paths in as few requests as may be, and stops after one that fails in whole or
 * in part. Either way `is_deleted`, which may be NULL, says of each path whether it is gone. */
MUST_CHECK Status store_delete_many(Store *store, const char *const *paths, size_t count,
                                    bool *is_deleted, Error *error);

/* The unfinished uploads that take room but show in no listing, under the paths they were for. */
MUST_CHECK Status store_list_uploads(Store *store, StoreVisitor visit, void *context, Error *error);
/* Its writer, if there still is one, fails. An object at that path is not touched. */
MUST_CHECK Status store_abort_upload(Store *store, const StoreEntry *upload, Error *error);
