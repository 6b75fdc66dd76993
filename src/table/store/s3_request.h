/* One signed request to a bucket, and what its answer means. */
#pragma once

#include "table/store/s3_session.h"
#include "table/store/xml.h"

typedef struct {
    S3Session *session;
    Arena arena;
    const char *name;
    const char *prefix; /* of every key: empty, or ending in a slash */
    const char *url;
    bool is_path_style;
} S3Bucket;

/* From s3://BUCKET/PREFIX. Free the arena either way. */
MUST_CHECK Status s3_bucket_parse(const char *location, S3Bucket *bucket, Error *error);
const char *s3_locate(const S3Bucket *bucket, const char *path, Arena *arena);

typedef enum {
    S3_GET,
    S3_PUT,
    S3_DELETE,
    S3_DELETE_MANY,
    S3_LIST,
    S3_BEGIN_UPLOAD,
    S3_UPLOAD_PART,
    S3_FINISH_UPLOAD,
    S3_ABORT_UPLOAD,
    S3_LIST_UPLOADS,
    S3_LIST_PARTS,
} S3Operation;

typedef struct {
    const char *name;
    const char *value; /* NULL leaves it out */
} S3Parameter;

enum { S3_MAX_PARAMETERS = 4, S3_MAX_HEADERS = 2 };

typedef struct {
    S3Operation operation;
    const char *path; /* the object; for an operation on the bucket, only for messages */
    S3Parameter query[S3_MAX_PARAMETERS]; /* in byte order of name, as the signature needs */
    const char *headers[S3_MAX_HEADERS];
    Slice body;
    size_t max_bytes; /* of the object that S3_GET returns */
} S3Request;

/* A zeroed S3Reply is ready. Each request empties it first. */
typedef struct {
    HttpAnswer http;
    Arena arena;
    const XmlNode *xml; /* of an operation that answers in XML, or of a refusal */
    const char *code;   /* of a refusal: "NoSuchKey"; otherwise "" */
} S3Reply;

void s3_reply_free(S3Reply *reply);

/* STATUS_NOT_FOUND only where S3 itself says that the key or the upload is absent, STATUS_EXISTS
 * for a failed condition, and STATUS_LIMIT for an object over `max_bytes`. */
MUST_CHECK Status s3_send(const S3Bucket *bucket, const S3Request *request, S3Reply *reply,
                          Error *error);
/* For when only the outcome matters. */
MUST_CHECK Status s3_do(const S3Bucket *bucket, const S3Request *request, Error *error);
/* Whether an error of that name may pass by itself. */
bool s3_code_is_transient(const char *code);
/* For an answer that no S3 server would give. */
Status s3_nonsense(const S3Bucket *bucket, S3Operation operation, const char *path, Error *error);
