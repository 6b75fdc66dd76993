/* The store as a prefix in an S3 bucket. Opening it asks nothing of the server, and a bucket is
 * never created. */
#include <stdlib.h>

#include "base/clock.h"
#include "table/store/driver.h"
#include "table/store/s3_delete.h"
#include "table/store/s3_list.h"
#include "table/store/s3_read.h"
#include "table/store/s3_upload.h"

typedef struct {
    S3Bucket bucket;
    S3Awaited awaited;
} S3Store;

static const S3Bucket *bucket_of(const void *state) {
    return &((const S3Store *)state)->bucket;
}

static S3Awaited *awaited_of(void *state) {
    return &((S3Store *)state)->awaited;
}

static void close_store(void *state) {
    S3Store *store = state;
    s3_awaited_forget(&store->awaited, NULL);
    pthread_mutex_destroy(&store->awaited.mutex);
    arena_free(&store->bucket.arena);
    free(store);
}

static Status open_store(const char *location, bool may_create, void **state, Error *error) {
    (void)may_create;
    S3Store *store = memory_zeroed(1, sizeof *store);
    pthread_mutex_init(&store->awaited.mutex, NULL);
    if (s3_bucket_parse(location, &store->bucket, error) != STATUS_OK) {
        close_store(store);
        return error->status;
    }
    *state = store;
    return STATUS_OK;
}

static const char *locate(const void *state, const char *path, Arena *arena) {
    return s3_locate(bucket_of(state), path, arena);
}

static PropertyList reader_properties(const void *state, Arena *arena) {
    const S3Bucket *bucket = bucket_of(state);
    const S3Settings *settings = &bucket->session->setup.settings;
    PropertyList list = {0};
    properties_set(&list, "client.region", settings->region, arena);
    properties_set(&list, "s3.path-style-access", bucket->is_path_style ? "true" : "false", arena);
    if (settings->endpoint != NULL) {
        properties_set(&list, "s3.endpoint", settings->endpoint, arena);
    }
    return list;
}

static Status upload_begin(void *state, const char *path, void **upload, Error *error) {
    (void)error;
    *upload = s3_upload_new(bucket_of(state), path);
    return STATUS_OK;
}

static Status upload_append(void *upload, Slice bytes, Error *error) {
    return s3_upload_append(upload, bytes, error);
}

static Status upload_finish(void *upload, Error *error) {
    return s3_upload_finish(upload, error);
}

static void upload_abandon(void *upload) {
    s3_upload_abandon(upload);
}

static Status replace(void *state, const char *path, Slice bytes, Error *error) {
    S3Request request = {.operation = S3_PUT, .path = path, .body = bytes};
    Status status = s3_do(bucket_of(state), &request, error);
    s3_awaited_forget(awaited_of(state), path);
    return status;
}

static void expect(void *state, const char *path) {
    s3_awaited_add(awaited_of(state), bucket_of(state), path);
}

static Status object_open(void *state, const char *path, void **object, Error *error) {
    S3Object *opened = NULL;
    Status status = s3_object_open(bucket_of(state), awaited_of(state), path, &opened, error);
    *object = opened;
    return status;
}

static Status object_read(void *object, uint64_t position, void *into, size_t size, Error *error) {
    return s3_object_read(object, position, into, size, error);
}

static void object_close(void *object) {
    s3_object_close(object);
}

static Status get(void *state, const char *path, size_t max_bytes, Buffer *into, Error *error) {
    return s3_get(bucket_of(state), awaited_of(state), path, max_bytes, into, error);
}

static Status list(void *state, const char *prefix, StoreVisitor visit, void *context,
                   Error *error) {
    return s3_list(bucket_of(state), prefix, visit, context, error);
}

static Status remove_objects(void *state, const char *const *paths, size_t count, bool *is_deleted,
                             Error *error) {
    Status status = s3_delete(bucket_of(state), paths, count, is_deleted, error);
    for (size_t i = 0; i < count; i++) {
        s3_awaited_forget(awaited_of(state), paths[i]);
    }
    return status;
}

static Status list_uploads(void *state, StoreVisitor visit, void *context, Error *error) {
    return s3_list_uploads(bucket_of(state), visit, context, error);
}

static Status abort_upload(void *state, const StoreEntry *upload, Error *error) {
    return s3_upload_abort(bucket_of(state), upload->path, upload->upload_id, error);
}

const StoreDriver store_s3_driver = {
    .traits = {.deletes_per_request = S3_MAX_DELETES, .reads_ahead = S3_MAX_AWAITED / 4},
    .anchor_trust_us = US_PER_MINUTE,
    .gone_hint = "check the bucket and its lifecycle rules",
    .open = open_store,
    .close = close_store,
    .locate = locate,
    .reader_properties = reader_properties,
    .upload_begin = upload_begin,
    .upload_append = upload_append,
    .upload_finish = upload_finish,
    .upload_abandon = upload_abandon,
    .replace = replace,
    .expect = expect,
    .object_open = object_open,
    .object_read = object_read,
    .object_close = object_close,
    .get = get,
    .list = list,
    .remove = remove_objects,
    .list_uploads = list_uploads,
    .abort_upload = abort_upload,
};
