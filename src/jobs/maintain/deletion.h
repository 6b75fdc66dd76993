/* Deleting a list of things from storage, in as few requests as the store allows. */
#pragma once

#include "table/store/store.h"

/* As store_delete_many. */
typedef Status Deleter(Store *store, const char *const *paths, size_t count, bool *is_deleted,
                       Error *error);

typedef struct {
    Store *store;
    Deleter *deleter; /* NULL deletes nothing and notes all, for a dry run */
    /* Asked before each request. */
    Status (*go_on)(void *context, Error *error);
    /* Or NULL. Told of each path that has gone, also when others of its request have not. */
    Status (*note)(void *context, size_t position, Error *error);
    void *context;
} Deletion;

MUST_CHECK Status deletion_run(Deletion deletion, const char *const *paths, size_t count,
                               Error *error);
