/* What a kind of storage must do. Paths arrive checked, and each operation means what the
 * function of the same name in store.h does. `state`, `upload` and `object` are the driver's own.
 */
#pragma once

#include "table/store/store.h"

typedef struct {
    StoreTraits traits;
    int64_t anchor_trust_us; /* how long after seeing the anchor it writes without looking again */
    const char *gone_hint;   /* what to do when the anchor is absent */

    Status (*open)(const char *location, bool may_create, void **state, Error *error);
    void (*close)(void *state);
    const char *(*locate)(const void *state, const char *path, Arena *arena);

    Status (*upload_begin)(void *state, const char *path, void **upload, Error *error);
    Status (*upload_append)(void *upload, Slice bytes, Error *error);
    Status (*upload_finish)(void *upload, Error *error);
    void (*upload_abandon)(void *upload);
    Status (*replace)(void *state, const char *path, Slice bytes, Error *error);

    Status (*object_open)(void *state, const char *path, void **object, Error *error);
    Status (*object_read)(void *object, uint64_t position, void *into, size_t size, Error *error);
    void (*object_close)(void *object);
    Status (*get)(void *state, const char *path, size_t max_bytes, Buffer *into, Error *error);

    /* Passes on the visitor's STATUS_END, and visits empty folders too. */
    Status (*list)(void *state, const char *prefix, StoreVisitor visit, void *context,
                   Error *error);
    /* At most `deletes_per_request`, with `is_deleted` arriving all false. */
    Status (*remove)(void *state, const char *const *paths, size_t count, bool *is_deleted,
                     Error *error);

    /* NULL where the storage has no use for them. */
    PropertyList (*reader_properties)(const void *state, Arena *arena);
    void (*expect)(void *state, const char *path);
    Status (*list_uploads)(void *state, StoreVisitor visit, void *context, Error *error);
    Status (*abort_upload)(void *state, const StoreEntry *upload, Error *error);
} StoreDriver;

extern const StoreDriver store_directory_driver;
extern const StoreDriver store_s3_driver;

bool store_path_is_valid(const char *path);
