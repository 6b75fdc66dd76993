#include "table/store/s3_request.h"

#include <openssl/evp.h>

#include "base/counters.h"
#include "base/text.h"

#define MAX_XML_BYTES (64 * MIB)
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

static const struct {
    const char *name;
    const char *method;
    const char *verb;
    const char *permission;
    const char *root; /* of the XML that it answers with */
    bool is_on_bucket;
} operations[] = {
    [S3_GET] = {"GetObject", "GET", "read", "GetObject and s3:ListBucket", NULL, false},
    [S3_PUT] = {"PutObject", "PUT", "store", "PutObject", NULL, false},
    [S3_DELETE] = {"DeleteObject", "DELETE", "delete", "DeleteObject", NULL, false},
    [S3_DELETE_MANY] = {"DeleteObjects", "POST", "delete", "DeleteObject", "DeleteResult", true},
    [S3_LIST] = {"ListObjectsV2", "GET", "list", "ListBucket", "ListBucketResult", true},
    [S3_BEGIN_UPLOAD] = {"CreateMultipartUpload", "POST", "store", "PutObject",
                         "InitiateMultipartUploadResult", false},
    [S3_UPLOAD_PART] = {"UploadPart", "PUT", "store", "PutObject", NULL, false},
    [S3_FINISH_UPLOAD] = {"CompleteMultipartUpload", "POST", "store", "PutObject",
                          "CompleteMultipartUploadResult", false},
    [S3_ABORT_UPLOAD] = {"AbortMultipartUpload", "DELETE", "abort the upload of",
                         "AbortMultipartUpload", NULL, false},
    [S3_LIST_UPLOADS] = {"ListMultipartUploads", "GET", "list the unfinished uploads of",
                         "ListBucketMultipartUploads", "ListMultipartUploadsResult", true},
    [S3_LIST_PARTS] = {"ListParts", "GET", "examine the upload of", "ListMultipartUploadParts",
                       "ListPartsResult", false},
};

/* A dot in a bucket's name would not match AWS's certificate. */
static void choose_url(S3Bucket *bucket) {
    const AwsSetup *setup = &bucket->session->setup;
    const char *endpoint = setup->settings.endpoint;
    bucket->is_path_style =
        setup->settings.addressing == S3_ADDRESSING_AUTO
            ? endpoint != NULL || bucket->name[strspn(bucket->name, NAME_CHARACTERS)] != '\0'
            : setup->settings.addressing == S3_ADDRESSING_PATH;
    endpoint = endpoint != NULL ? endpoint : aws_public_endpoint(setup, "s3", &bucket->arena);
    const char *host = strstr(endpoint, "://") + strlen("://");
    bucket->url = bucket->is_path_style
                      ? arena_format(&bucket->arena, "%s/%s", endpoint, bucket->name)
                      : arena_format(&bucket->arena, "%.*s%s.%s", (int)(host - endpoint), endpoint,
                                     bucket->name, host);
}

Status s3_bucket_parse(const char *location, S3Bucket *bucket, Error *error) {
    const char *name = location + strlen("s3://");
    size_t size = strspn(name, NAME_CHARACTERS "._ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    *bucket = (S3Bucket){.prefix = ""};
    bucket->name = arena_copy(&bucket->arena, slice_of(name, size));
    const char *rest = name + size;
    bool is_valid = size > 0 && *name != '.' && (*rest == '\0' || *rest == '/') &&
                    strpbrk(rest, "?#%") == NULL && utf8_is_valid(slice_of_string(rest));
    while (is_valid && *(rest += strspn(rest, "/")) != '\0') {
        Slice step = slice_of(rest, strcspn(rest, "/"));
        is_valid = !slice_is(step, ".") && !slice_is(step, "..");
        bucket->prefix =
            arena_format(&bucket->arena, "%s%.*s/", bucket->prefix, SLICE_PRINTF(step));
        rest += step.size;
    }
    if (!is_valid) {
        error_set(error, STATUS_USAGE, "%s is not a bucket and a prefix",
                  http_url_shown(location).text);
        return error_hint(error, "write s3://BUCKET/PREFIX, without ?, #, %% or .., and give the "
                                 "server's address as s3.endpoint");
    }
    if (s3_session_get(&bucket->session, error) != STATUS_OK) {
        return error->status;
    }
    choose_url(bucket);
    return STATUS_OK;
}

const char *s3_locate(const S3Bucket *bucket, const char *path, Arena *arena) {
    char *location = arena_format(arena, "s3://%s/%s%s", bucket->name, bucket->prefix, path);
    if (*path == '\0') {
        location[strlen(location) - 1] = '\0';
    }
    return location;
}

void s3_reply_free(S3Reply *reply) {
    http_answer_free(&reply->http);
    arena_free(&reply->arena);
}

/* libcurl signs the URL as it is, so it must already be canonical. */
static const char *url_of(const S3Bucket *bucket, const S3Request *request, Arena *arena) {
    Buffer url = {0};
    buffer_append_string(&url, bucket->url);
    if (!operations[request->operation].is_on_bucket) {
        buffer_append_byte(&url, '/');
        http_append_encoded(&url, slice_of_string(bucket->prefix), "/");
        http_append_encoded(&url, slice_of_string(request->path), "/");
    } else if (!bucket->is_path_style) {
        buffer_append_byte(&url, '/');
    }
    char separator = '?';
    for (size_t i = 0; i < S3_MAX_PARAMETERS; i++) {
        if (request->query[i].value != NULL) {
            buffer_append_format(&url, "%c%s=", separator, request->query[i].name);
            http_append_encoded(&url, slice_of_string(request->query[i].value), "");
            separator = '&';
        }
    }
    const char *text = arena_copy(arena, buffer_slice(&url));
    buffer_free(&url);
    return text;
}

static const char *digest_header(const char *name, const EVP_MD *kind, bool is_base64, Slice bytes,
                                 Arena *arena) {
    uint8_t digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    int is_done = EVP_Digest(bytes.data, bytes.size, digest, &size, kind, NULL);
    ASSERT(is_done == 1);
    Buffer text = {0};
    if (is_base64) {
        text_append_base64(&text, slice_of(digest, size));
    }
    for (unsigned i = 0; i < size && !is_base64; i++) {
        buffer_append_format(&text, "%02x", digest[i]);
    }
    const char *header = arena_format(arena, "%s: %s", name, buffer_string(&text));
    buffer_free(&text);
    return header;
}

bool s3_code_is_transient(const char *code) {
    static const char *const codes[] = {
        "InternalError",  "SlowDown",         "ServiceUnavailable",
        "RequestTimeout", "OperationAborted", "ConditionalRequestConflict",
        "BadDigest",      "IncompleteBody",   "XAmzContentSHA256Mismatch"};
    return text_position(code, codes, COUNT_OF(codes)) < COUNT_OF(codes);
}

/* Finishing an upload can fail after its 200 has been sent. */
static bool body_is_transient(const HttpAnswer *answer) {
    Arena arena = {0};
    const XmlNode *root = xml_parse(buffer_slice(&answer->body), &arena);
    bool is_transient = xml_is(root, "Error") && s3_code_is_transient(xml_text(root, "Code"));
    arena_free(&arena);
    return is_transient;
}

static bool refusal_is_transient(const HttpAnswer *answer) {
    return answer->code / 100 != 2 && body_is_transient(answer);
}

/* Servers differ in which of the two checksums they check, so both are sent. */
static Status exchange(const S3Bucket *bucket, const S3Request *request, const AwsKeys *keys,
                       S3Reply *reply, Error *error) {
    Arena *arena = &reply->arena;
    S3Operation operation = request->operation;
    const char *method = operations[operation].method;
    const char *headers[S3_MAX_HEADERS + 5] = {
        digest_header("x-amz-content-sha256", EVP_sha256(), false, request->body, arena)};
    size_t count = 1;
    if (strcmp(method, "PUT") == 0 || operation == S3_DELETE_MANY) {
        headers[count++] = digest_header("Content-MD5", EVP_md5(), true, request->body, arena);
    }
    if (strcmp(method, "PUT") == 0 || operation == S3_BEGIN_UPLOAD) {
        headers[count++] = "Content-Type: application/octet-stream";
    } else if (strcmp(method, "POST") == 0) {
        headers[count++] = "Content-Type: application/xml";
    }
    if (keys->token != NULL) {
        headers[count++] = arena_format(arena, "x-amz-security-token: %s", keys->token);
    }
    memcpy((void *)(headers + count), (const void *)request->headers, sizeof request->headers);
    HttpCall call = {
        .method = method,
        .url = url_of(bucket, request, arena),
        .headers = headers,
        .body = request->body,
        .user = keys->access_key,
        .password = keys->secret_key,
        .aws_scope = arena_format(arena, "%s:s3", bucket->session->setup.settings.region),
        .max_body_bytes = operation == S3_GET ? request->max_bytes : MAX_XML_BYTES,
        .is_transient = operation == S3_FINISH_UPLOAD ? body_is_transient : refusal_is_transient};
    Status status = http_client_send(bucket->session->client, &call, &reply->http, error);
    counter_add(COUNTER_STORE_REQUESTS, operations[operation].name, reply->http.attempts);
    bool has_xml =
        status == STATUS_OK && (reply->http.code / 100 != 2 || operations[operation].root != NULL);
    reply->xml = has_xml ? xml_parse(buffer_slice(&reply->http.body), arena) : NULL;
    reply->code = xml_is(reply->xml, "Error") ? xml_text(reply->xml, "Code") : "";
    return status == STATUS_LIMIT && operation != S3_GET ? (error->status = STATUS_IO) : status;
}

static bool blames_token(const char *code) {
    static const char *const codes[] = {"ExpiredToken", "InvalidToken", "InvalidTokenId",
                                        "TokenRefreshRequired"};
    return text_position(code, codes, COUNT_OF(codes)) < COUNT_OF(codes);
}

/* The server's own words, unless they repeat a credential. */
static Status quote_refusal(const S3Bucket *bucket, const AwsKeys *keys, const S3Reply *reply,
                            Status status, Error *error) {
    const char *message = xml_text(reply->xml, "Message");
    if (strstr(message, keys->secret_key) != NULL || strstr(message, keys->access_key) != NULL ||
        (keys->token != NULL && strstr(message, keys->token) != NULL)) {
        message = "";
    }
    Buffer words = {0};
    text_append_printable(&words, slice_of(message, strnlen(message, 400)));
    error_set(error, status, "%s answered %d%s%s%s%s", bucket->url, reply->http.code,
              *reply->code == '\0' ? "" : " ", text_excerpt(slice_of_string(reply->code)).text,
              *message == '\0' ? "" : ": ", buffer_string(&words));
    buffer_free(&words);
    return status;
}

/* Says which setting is wrong, where the refusal tells. */
static Status explain_mistake(const S3Bucket *bucket, const S3Request *request, const AwsKeys *keys,
                              const S3Reply *reply, Error *error) {
    const char *code = reply->code;
    const char *region = bucket->session->setup.settings.region;
    Status status = atomic_load(&bucket->session->has_worked) ? STATUS_UNAVAILABLE : STATUS_USAGE;
    Slice home = http_answer_header(&reply->http, "x-amz-bucket-region");
    home = home.size > 0 ? home : slice_of_string(xml_text(reply->xml, "Region"));
    if (strcmp(code, "NoSuchBucket") == 0 || strcmp(code, "InvalidBucketName") == 0) {
        error_set(error, status, "there is no bucket \"%s\" at %s", bucket->name, bucket->url);
        return error_hint(error, "check the storage setting, or create the bucket");
    }
    if (strcmp(code, "InvalidAccessKeyId") == 0 || strcmp(code, "SignatureDoesNotMatch") == 0) {
        return error_set(error, status, "%s does not accept the %s from %s", bucket->url,
                         *code == 'I' ? "access key id" : "secret access key", keys->origin);
    }
    if (blames_token(code)) {
        return error_set(error, status, "the session token from %s has expired or is not valid",
                         keys->origin);
    }
    if (home.size > 0 && !slice_is(home, region) && reply->http.code <= 400) {
        error_set(error, status, "the bucket \"%s\" is in the region %s, not in %s", bucket->name,
                  text_excerpt(home).text, region);
        return error_hint(error, "set s3.region or AWS_REGION");
    }
    quote_refusal(bucket, keys, reply, status, error);
    if (strcmp(code, "AccessDenied") == 0) {
        error_hint(error, "the credentials from %s need s3:%s", keys->origin,
                   operations[request->operation].permission);
    } else if (*code == '\0') {
        error_hint(error, "check that s3.endpoint or AWS_ENDPOINT_URL names an S3 server");
    }
    return status;
}

static Status judge(const S3Bucket *bucket, const S3Request *request, const AwsKeys *keys,
                    const S3Reply *reply, Error *error) {
    int code = reply->http.code;
    const char *root = operations[request->operation].root;
    bool is_absent =
        code == 404 && !operations[request->operation].is_on_bucket &&
        (strcmp(reply->code, "NoSuchKey") == 0 || strcmp(reply->code, "NoSuchUpload") == 0);
    bool is_done = code / 100 == 2 && (root == NULL || xml_is(reply->xml, root));
    if (is_absent || is_done) {
        atomic_store(&bucket->session->has_worked, true);
        return is_done ? STATUS_OK
                       : error_set(error, STATUS_NOT_FOUND, "there is no such %s",
                                   strcmp(reply->code, "NoSuchKey") == 0 ? "object" : "upload");
    }
    if (code == 412) {
        return error_set(error, STATUS_EXISTS, "it exists already");
    }
    if (http_code_is_transient(code) || s3_code_is_transient(reply->code)) {
        return quote_refusal(bucket, keys, reply, STATUS_UNAVAILABLE, error);
    }
    return explain_mistake(bucket, request, keys, reply, error);
}

static Status blame(const S3Bucket *bucket, S3Operation operation, const char *path, Error *error) {
    Arena arena = {0};
    error_prefix(error, "cannot %s %s", operations[operation].verb,
                 s3_locate(bucket, path, &arena));
    arena_free(&arena);
    return error->status;
}

Status s3_send(const S3Bucket *bucket, const S3Request *request, S3Reply *reply, Error *error) {
    AwsCredentials *credentials = bucket->session->credentials;
    AwsKeys keys;
    arena_free(&reply->arena);
    reply->http.code = 0;
    reply->xml = NULL;
    reply->code = "";
    if (s3_session_recall_silence(error) != STATUS_OK) {
        return blame(bucket, request->operation, request->path, error);
    }
    Status status = aws_credentials_get(credentials, &reply->arena, &keys, error);
    if (status == STATUS_OK) {
        status = exchange(bucket, request, &keys, reply, error);
    }
    if (status == STATUS_UNAVAILABLE) {
        s3_session_note_silence(error);
    }
    if (status == STATUS_OK &&
        (blames_token(reply->code) || strcmp(reply->code, "InvalidAccessKeyId") == 0) &&
        aws_credentials_replace(credentials, &reply->arena, &keys)) {
        status = exchange(bucket, request, &keys, reply, error);
    }
    if (status == STATUS_OK) {
        status = judge(bucket, request, &keys, reply, error);
    }
    return status == STATUS_OK ? status : blame(bucket, request->operation, request->path, error);
}

Status s3_do(const S3Bucket *bucket, const S3Request *request, Error *error) {
    S3Reply reply = {0};
    Status status = s3_send(bucket, request, &reply, error);
    s3_reply_free(&reply);
    return status;
}

Status s3_nonsense(const S3Bucket *bucket, S3Operation operation, const char *path, Error *error) {
    error_set(error, STATUS_IO, "the answer of %s to %s makes no sense", bucket->url,
              operations[operation].name);
    return blame(bucket, operation, path, error);
}
