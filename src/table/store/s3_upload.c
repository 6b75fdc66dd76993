/* An object is created with If-None-Match, and carries a random tag in its metadata. If an answer
 * is lost and the next attempt finds the key taken, the tag says by whom. */
#include "table/store/s3_upload.h"

#include <stdlib.h>

#include "base/logging.h"
#include "base/uuid.h"

#define PART_BYTES (8 * MIB)
#define TAG_HEADER "x-amz-meta-varve-upload"
#define CREATE_ONLY "If-None-Match: *"
enum { SLOT_COUNT = 4, MAX_PARTS = 10000 };

/* A part that is being filled or sent. */
typedef struct {
    S3Task task;
    const S3Upload *upload;
    size_t number; /* from 1 while it is being sent, and otherwise 0 */
    Buffer bytes;
    S3Reply reply;
} Slot;

struct S3Upload {
    const S3Bucket *bucket;
    Arena arena;
    const char *path;
    UuidText tag;
    const char *tag_header;
    const char *id;    /* NULL until there is more than one part */
    size_t part_count; /* that have been started */
    Slot slots[SLOT_COUNT];
    Buffer receipts; /* of the parts that have arrived, in order */
};

S3Upload *s3_upload_new(const S3Bucket *bucket, const char *path) {
    S3Upload *upload = memory_zeroed(1, sizeof *upload);
    upload->bucket = bucket;
    upload->path = arena_string(&upload->arena, path);
    upload->tag = uuid_text(uuid_random());
    upload->tag_header = arena_format(&upload->arena, TAG_HEADER ": %s", upload->tag.text);
    buffer_append_string(&upload->receipts, "<CompleteMultipartUpload>");
    return upload;
}

static Slot *filling_slot(S3Upload *upload) {
    return &upload->slots[upload->part_count % SLOT_COUNT];
}

static Status begin_parts(S3Upload *upload, Error *error) {
    S3Reply reply = {0};
    S3Request request = {.operation = S3_BEGIN_UPLOAD,
                         .path = upload->path,
                         .query = {{"uploads", ""}},
                         .headers = {upload->tag_header}};
    Status status = s3_send(upload->bucket, &request, &reply, error);
    const char *id = xml_text(reply.xml, "UploadId");
    if (status == STATUS_OK && *id == '\0') {
        status = s3_nonsense(upload->bucket, S3_BEGIN_UPLOAD, upload->path, error);
    }
    upload->id = status == STATUS_OK ? arena_string(&upload->arena, id) : NULL;
    s3_reply_free(&reply);
    return status;
}

static Status send_part(S3Task *task, Error *error) {
    Slot *slot = (Slot *)task;
    char *number = string_format("%zu", slot->number);
    S3Request request = {.operation = S3_UPLOAD_PART,
                         .path = slot->upload->path,
                         .query = {{"partNumber", number}, {"uploadId", slot->upload->id}},
                         .body = buffer_slice(&slot->bytes)};
    Status status = s3_send(slot->upload->bucket, &request, &slot->reply, error);
    free(number);
    return status;
}

/* An upload that a vacuum has aborted can be made again; nothing that was stored is missing. */
static Status never_absent(Status status, Error *error) {
    return status == STATUS_NOT_FOUND ? (error->status = STATUS_UNAVAILABLE) : status;
}

static Status collect(S3Upload *upload, Slot *slot, Error *error) {
    if (slot->number == 0) {
        return STATUS_OK;
    }
    if (s3_task_wait(&slot->task, error) != STATUS_OK) {
        return never_absent(error->status, error);
    }
    Slice etag = http_answer_header(&slot->reply.http, "ETag");
    if (etag.size == 0) {
        return s3_nonsense(upload->bucket, S3_UPLOAD_PART, upload->path, error);
    }
    buffer_append_format(&upload->receipts, "<Part><PartNumber>%zu</PartNumber>", slot->number);
    xml_append_element(&upload->receipts, "ETag", arena_copy(&slot->reply.arena, etag));
    buffer_append_string(&upload->receipts, "</Part>");
    slot->number = 0;
    slot->bytes.size = 0;
    return STATUS_OK;
}

static Status start_part(S3Upload *upload, Error *error) {
    if (upload->part_count == MAX_PARTS) {
        return error_set(error, STATUS_LIMIT, "cannot store %s: it is larger than %zu GiB",
                         upload->path, MAX_PARTS * PART_BYTES / GIB);
    }
    if (upload->id == NULL && begin_parts(upload, error) != STATUS_OK) {
        return error->status;
    }
    Slot *slot = filling_slot(upload);
    slot->upload = upload;
    slot->number = ++upload->part_count;
    s3_task_start(&slot->task, send_part);
    return STATUS_OK;
}

Status s3_upload_append(S3Upload *upload, Slice bytes, Error *error) {
    while (bytes.size > 0) {
        if ((filling_slot(upload)->number == 0 && filling_slot(upload)->bytes.size == PART_BYTES &&
             start_part(upload, error) != STATUS_OK) ||
            collect(upload, filling_slot(upload), error) != STATUS_OK) {
            return error->status;
        }
        Buffer *part = &filling_slot(upload)->bytes;
        size_t size = MIN_OF(bytes.size, PART_BYTES - part->size);
        buffer_append(part, bytes.data, size);
        bytes = slice_of(bytes.data + size, bytes.size - size);
    }
    return STATUS_OK;
}

/* `error` arrives holding the refusal. */
static Status settle_owner(const S3Upload *upload, Error *error) {
    S3Reply reply = {0};
    Error failure;
    S3Request request = {
        .operation = S3_GET, .path = upload->path, .headers = {"Range: bytes=0-0"}, .max_bytes = 1};
    Status status = s3_send(upload->bucket, &request, &reply, &failure);
    /* An empty object has no first byte. */
    if (reply.http.code == 416) {
        request.headers[0] = NULL;
        status = s3_send(upload->bucket, &request, &reply, &failure);
    }
    if (status == STATUS_NOT_FOUND) {
        status = error->status = STATUS_UNAVAILABLE;
    } else if (status != STATUS_OK) {
        *error = failure;
    } else if (!slice_is(http_answer_header(&reply.http, TAG_HEADER), upload->tag.text)) {
        status = error->status = STATUS_EXISTS;
    }
    s3_reply_free(&reply);
    return status;
}

static Status put_whole(S3Upload *upload, Error *error) {
    S3Reply reply = {0};
    S3Request request = {.operation = S3_PUT,
                         .path = upload->path,
                         .headers = {CREATE_ONLY, upload->tag_header},
                         .body = buffer_slice(&filling_slot(upload)->bytes)};
    Status status = s3_send(upload->bucket, &request, &reply, error);
    if (status == STATUS_OK && http_answer_header(&reply.http, "ETag").size == 0) {
        status = s3_nonsense(upload->bucket, S3_PUT, upload->path, error);
    }
    s3_reply_free(&reply);
    return status;
}

static Status finish_parts(S3Upload *upload, Error *error) {
    Status status = start_part(upload, error);
    for (size_t i = 0; i < SLOT_COUNT && status == STATUS_OK; i++) {
        status = collect(upload, &upload->slots[(upload->part_count + i) % SLOT_COUNT], error);
    }
    if (status != STATUS_OK) {
        return status;
    }
    buffer_append_string(&upload->receipts, "</CompleteMultipartUpload>");
    S3Request request = {.operation = S3_FINISH_UPLOAD,
                         .path = upload->path,
                         .query = {{"uploadId", upload->id}},
                         .headers = {CREATE_ONLY},
                         .body = buffer_slice(&upload->receipts)};
    return s3_do(upload->bucket, &request, error);
}

Status s3_upload_finish(S3Upload *upload, Error *error) {
    Status status = upload->id == NULL ? put_whole(upload, error) : finish_parts(upload, error);
    if (status == STATUS_EXISTS || status == STATUS_NOT_FOUND) {
        status = settle_owner(upload, error);
    }
    if (status == STATUS_OK) {
        upload->id = NULL;
    }
    s3_upload_abandon(upload);
    return status;
}

Status s3_upload_abort(const S3Bucket *bucket, const char *path, const char *id, Error *error) {
    S3Request request = {.operation = S3_ABORT_UPLOAD, .path = path, .query = {{"uploadId", id}}};
    Status status = s3_do(bucket, &request, error);
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

void s3_upload_abandon(S3Upload *upload) {
    Error failure;
    for (Slot *slot = upload->slots; slot < upload->slots + SLOT_COUNT; slot++) {
        s3_task_join(&slot->task);
        buffer_free(&slot->bytes);
        s3_reply_free(&slot->reply);
    }
    if (upload->id != NULL &&
        s3_upload_abort(upload->bucket, upload->path, upload->id, &failure) != STATUS_OK) {
        logging_write(LOG_LEVEL_INFO, "storage", "left to the vacuum: %s", failure.message);
    }
    buffer_free(&upload->receipts);
    arena_free(&upload->arena);
    free(upload);
}
