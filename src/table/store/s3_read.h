/* Reading from S3, where a request costs as much as a megabyte. So an object is read in blocks,
 * which an open object keeps a few of. They are counted from its end, where Parquet is read first:
 * opening an object fetches block 0, and for a small object that is all. */
#pragma once

#include <pthread.h>

#include "table/store/s3_request.h"

typedef struct S3Object S3Object;

enum { S3_MAX_AWAITED = 32 };

/* Objects that are being opened before they are asked for. Each is handed out once. */
typedef struct {
    pthread_mutex_t mutex;
    S3Object *objects[S3_MAX_AWAITED];
} S3Awaited;

void s3_awaited_add(S3Awaited *awaited, const S3Bucket *bucket, const char *path);
/* NULL forgets all of them. */
void s3_awaited_forget(S3Awaited *awaited, const char *path);

MUST_CHECK Status s3_object_open(const S3Bucket *bucket, S3Awaited *awaited, const char *path,
                                 S3Object **object, Error *error);
MUST_CHECK Status s3_object_read(S3Object *object, uint64_t position, void *into, size_t size,
                                 Error *error);
void s3_object_close(S3Object *object);
MUST_CHECK Status s3_get(const S3Bucket *bucket, S3Awaited *awaited, const char *path,
                         size_t max_bytes, Buffer *into, Error *error);
