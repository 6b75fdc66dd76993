#include "table/store/s3_read.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"

#define BLOCK_BYTES MIB
#define AWAITED_US (10 * US_PER_SECOND)
enum { BLOCKS_KEPT = 16, MAX_BLOCKS_AHEAD = 7 };

typedef struct {
    S3Task task;
    S3Object *object;
    uint64_t number;
    uint64_t used_at; /* 0 while it is vacant */
    S3Reply reply;
} Block;

struct S3Object {
    const S3Bucket *bucket;
    char *path;
    int64_t opened_us;
    uint64_t size_bytes;
    uint64_t use_count;
    uint64_t next_position; /* after the last read */
    uint64_t run_bytes;     /* how much has been read up to there without a jump */
    Block blocks[BLOCKS_KEPT];
};

static Status send_range(Block *block, const char *range, Error *error) {
    S3Request request = {.operation = S3_GET,
                         .path = block->object->path,
                         .headers = {range},
                         .max_bytes = BLOCK_BYTES};
    Status status = s3_send(block->object->bucket, &request, &block->reply, error);
    return status == STATUS_LIMIT ? s3_nonsense(block->object->bucket, S3_GET, request.path, error)
                                  : status;
}

static uint64_t block_start(const S3Object *object, uint64_t number) {
    return object->size_bytes - MIN_OF(object->size_bytes, (number + 1) * BLOCK_BYTES);
}

/* Other bytes than those asked for must not pass for damage to the object. */
static Status check_range(Block *block, Error *error) {
    const S3Object *object = block->object;
    uint64_t start = block_start(object, block->number);
    uint64_t end = object->size_bytes - block->number * BLOCK_BYTES;
    const char *expected =
        arena_format(&block->reply.arena, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, start, end - 1,
                     object->size_bytes);
    if (block->reply.http.body.size == end - start &&
        (end - start == object->size_bytes ||
         slice_is(http_answer_header(&block->reply.http, "Content-Range"), expected))) {
        return STATUS_OK;
    }
    return error_set(error, STATUS_UNAVAILABLE, "%s changed while it was being read",
                     s3_locate(object->bucket, object->path, &block->reply.arena));
}

/* It also tells the object's size. Some servers have no range of an empty object. */
static Status fetch_last_block(S3Task *task, Error *error) {
    Block *block = (Block *)task;
    S3Reply *reply = &block->reply;
    char *range = string_format("Range: bytes=-%zu", BLOCK_BYTES);
    Status status = send_range(block, range, error);
    free(range);
    if (reply->http.code == 416) {
        status = send_range(block, NULL, error);
    }
    if (status != STATUS_OK) {
        return status;
    }
    const char *given =
        arena_copy(&reply->arena, http_answer_header(&reply->http, "Content-Range"));
    const char *slash = strchr(given, '/');
    block->object->size_bytes =
        slash == NULL ? reply->http.body.size : strtoull(slash + 1, NULL, 10);
    return check_range(block, error);
}

static Status fetch_block(S3Task *task, Error *error) {
    Block *block = (Block *)task;
    const S3Object *object = block->object;
    char *range =
        string_format("Range: bytes=%" PRIu64 "-%" PRIu64, block_start(object, block->number),
                      object->size_bytes - block->number * BLOCK_BYTES - 1);
    Status status = send_range(block, range, error);
    free(range);
    return status == STATUS_OK ? check_range(block, error) : status;
}

static S3Object *object_new(const S3Bucket *bucket, const char *path) {
    S3Object *object = memory_zeroed(1, sizeof *object);
    object->bucket = bucket;
    object->path = string_copy(path);
    object->opened_us = clock_steady_us();
    for (size_t i = 0; i < BLOCKS_KEPT; i++) {
        object->blocks[i].object = object;
    }
    object->blocks[0].used_at = ++object->use_count;
    return object;
}

void s3_object_close(S3Object *object) {
    if (object == NULL) {
        return;
    }
    for (size_t i = 0; i < BLOCKS_KEPT; i++) {
        s3_task_join(&object->blocks[i].task);
        s3_reply_free(&object->blocks[i].reply);
    }
    free(object->path);
    free(object);
}

static bool is_stale(const S3Object *object) {
    return clock_steady_us() - object->opened_us > AWAITED_US;
}

/* The oldest makes room, since whoever announced it has most likely passed it over. */
void s3_awaited_add(S3Awaited *awaited, const S3Bucket *bucket, const char *path) {
    pthread_mutex_lock(&awaited->mutex);
    S3Object **place = awaited->objects;
    bool is_there = false;
    for (S3Object **each = awaited->objects; each < awaited->objects + S3_MAX_AWAITED; each++) {
        if (*each != NULL && is_stale(*each) && !s3_task_is_running(&(*each)->blocks[0].task)) {
            s3_object_close(*each);
            *each = NULL;
        }
        is_there |= *each != NULL && strcmp((*each)->path, path) == 0;
        if (*place != NULL && (*each == NULL || (*each)->opened_us < (*place)->opened_us)) {
            place = each;
        }
    }
    if (!is_there && (*place == NULL || !s3_task_is_running(&(*place)->blocks[0].task))) {
        s3_object_close(*place);
        *place = object_new(bucket, path);
        s3_task_start(&(*place)->blocks[0].task, fetch_last_block);
    }
    pthread_mutex_unlock(&awaited->mutex);
}

static S3Object *remove_awaited(S3Awaited *awaited, const char *path) {
    S3Object *object = NULL;
    pthread_mutex_lock(&awaited->mutex);
    for (size_t i = 0; i < S3_MAX_AWAITED && object == NULL; i++) {
        if (awaited->objects[i] != NULL &&
            (path == NULL || strcmp(awaited->objects[i]->path, path) == 0)) {
            object = awaited->objects[i];
            awaited->objects[i] = NULL;
        }
    }
    pthread_mutex_unlock(&awaited->mutex);
    return object;
}

void s3_awaited_forget(S3Awaited *awaited, const char *path) {
    for (S3Object *object; (object = remove_awaited(awaited, path)) != NULL;) {
        s3_object_close(object);
    }
}

/* Or NULL. A failure is not passed on, because it is no longer the latest word. */
static S3Object *take_awaited(S3Awaited *awaited, const char *path) {
    Error ignored;
    S3Object *object = remove_awaited(awaited, path);
    if (object != NULL &&
        (is_stale(object) || s3_task_wait(&object->blocks[0].task, &ignored) != STATUS_OK)) {
        s3_object_close(object);
        return NULL;
    }
    return object;
}

Status s3_object_open(const S3Bucket *bucket, S3Awaited *awaited, const char *path,
                      S3Object **object, Error *error) {
    *object = take_awaited(awaited, path);
    if (*object != NULL) {
        return STATUS_OK;
    }
    S3Object *opened = object_new(bucket, path);
    if (fetch_last_block(&opened->blocks[0].task, error) != STATUS_OK) {
        s3_object_close(opened);
        return error->status;
    }
    *object = opened;
    return STATUS_OK;
}

/* The block is here or on its way, in place of the one that has been unused for longest. */
static Block *want_block(S3Object *object, uint64_t number) {
    Block *oldest = object->blocks;
    for (Block *block = object->blocks; block < object->blocks + BLOCKS_KEPT; block++) {
        if (block->used_at != 0 && block->number == number) {
            block->used_at = ++object->use_count;
            return block;
        }
        oldest = block->used_at < oldest->used_at ? block : oldest;
    }
    s3_task_join(&oldest->task);
    oldest->number = number;
    oldest->used_at = ++object->use_count;
    s3_task_start(&oldest->task, fetch_block);
    return oldest;
}

static uint64_t block_at(const S3Object *object, uint64_t position) {
    return (object->size_bytes - 1 - position) / BLOCK_BYTES;
}

/* The further a caller has read straight on, the further ahead is fetched. */
Status s3_object_read(S3Object *object, uint64_t position, void *into, size_t size, Error *error) {
    if (size > object->size_bytes || position > object->size_bytes - size) {
        Arena arena = {0};
        error_set(error, STATUS_CORRUPT, "%s ends at byte %" PRIu64 ", sooner than it should",
                  s3_locate(object->bucket, object->path, &arena), object->size_bytes);
        arena_free(&arena);
        return STATUS_CORRUPT;
    }
    uint64_t end = position + size;
    uint64_t run_bytes = position == object->next_position ? object->run_bytes : 0;
    uint64_t horizon = MIN_OF(end + run_bytes, object->size_bytes);
    object->next_position = end;
    object->run_bytes = run_bytes + size;
    for (uint8_t *out = into; position < end;) {
        uint64_t number = block_at(object, position);
        Block *block = want_block(object, number);
        uint64_t ahead = MIN_OF(number - block_at(object, horizon - 1), (uint64_t)MAX_BLOCKS_AHEAD);
        for (uint64_t i = 1; i <= ahead; i++) {
            want_block(object, number - i);
        }
        if (s3_task_wait(&block->task, error) != STATUS_OK) {
            block->used_at = 0;
            return error->status;
        }
        const Buffer *bytes = &block->reply.http.body;
        size_t skipped = position - block_start(object, number);
        size_t taken = MIN_OF(end - position, bytes->size - skipped);
        memcpy(out, bytes->data + skipped, taken);
        out += taken;
        position += taken;
    }
    return STATUS_OK;
}

Status s3_get(const S3Bucket *bucket, S3Awaited *awaited, const char *path, size_t max_bytes,
              Buffer *into, Error *error) {
    S3Object *object = take_awaited(awaited, path);
    S3Reply reply = {0};
    Status status = STATUS_OK;
    if (object != NULL && object->size_bytes <= MIN_OF(max_bytes, BLOCK_BYTES)) {
        buffer_append_slice(into, buffer_slice(&object->blocks[0].reply.http.body));
    } else {
        S3Request request = {.operation = S3_GET, .path = path, .max_bytes = max_bytes};
        status = s3_send(bucket, &request, &reply, error);
        if (status == STATUS_OK) {
            buffer_append_slice(into, buffer_slice(&reply.http.body));
        }
    }
    s3_reply_free(&reply);
    s3_object_close(object);
    return status;
}
