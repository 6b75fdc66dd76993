/* What a kind of storage must do. Paths arrive checked, and each operation means what the
 * function of the same name in store.h does. `state`, `upload` and `object` are the driver's own.
 */
#pragma once

#include "table/store/store.h"

typedef struct {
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
    Status (*remove)(void *state, const char *path, Error *error);
} StoreDriver;

extern const StoreDriver store_directory_driver;
