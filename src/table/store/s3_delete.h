/* Deleting from S3, where one request takes many keys and answers for each. */
#pragma once

#include "table/store/s3_request.h"

enum { S3_MAX_DELETES = 1000 };

/* Up to S3_MAX_DELETES paths, with `is_deleted` arriving all false. */
MUST_CHECK Status s3_delete(const S3Bucket *bucket, const char *const *paths, size_t count,
                            bool *is_deleted, Error *error);
