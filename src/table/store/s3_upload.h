/* Writing to S3: one request for a small object, and parts side by side for a large one. */
#pragma once

#include "table/store/s3_request.h"

typedef struct S3Upload S3Upload;

NEVER_NULL S3Upload *s3_upload_new(const S3Bucket *bucket, const char *path);
MUST_CHECK Status s3_upload_append(S3Upload *upload, Slice bytes, Error *error);
/* Both free the upload. */
MUST_CHECK Status s3_upload_finish(S3Upload *upload, Error *error);
void s3_upload_abandon(S3Upload *upload);

/* One that is already gone is no error. */
MUST_CHECK Status s3_upload_abort(const S3Bucket *bucket, const char *path, const char *id,
                                  Error *error);
