#include "table/store/s3_delete.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"

enum { MAX_ROUNDS = 4 };

#define FIRST_PAUSE_US (100 * US_PER_MS)

typedef struct {
    const S3Bucket *bucket;
    const char *const *paths;
    size_t count;
    bool *is_deleted;
    const char **codes; /* why each was refused, or NULL */
    Arena arena;
    Map positions; /* by key, into `is_deleted` */
} Deletion;

static Status delete_one(const S3Bucket *bucket, const char *path, bool *is_deleted, Error *error) {
    Status status = s3_do(bucket, &(S3Request){.operation = S3_DELETE, .path = path}, error);
    *is_deleted = status == STATUS_OK || status == STATUS_NOT_FOUND;
    return *is_deleted ? STATUS_OK : status;
}

static bool fits_xml(const char *path) {
    const char *end = path;
    while ((uint8_t)*end >= ' ') {
        end++;
    }
    return *end == '\0' && utf8_is_valid(slice_of_string(path));
}

static bool is_wanted(const Deletion *deletion, size_t i) {
    return !deletion->is_deleted[i] &&
           (deletion->codes[i] == NULL || s3_code_is_transient(deletion->codes[i]));
}

static void note_outcomes(Deletion *deletion, const XmlNode *result) {
    for (const XmlNode *item = result->first_child; item != NULL; item = item->next) {
        bool *is_deleted = map_get(&deletion->positions, slice_of_string(xml_text(item, "Key")));
        const char *code = xml_text(item, "Code");
        if (is_deleted != NULL && (xml_is(item, "Deleted") || strcmp(code, "NoSuchKey") == 0)) {
            *is_deleted = true;
        } else if (is_deleted != NULL) {
            deletion->codes[is_deleted - deletion->is_deleted] =
                arena_string(&deletion->arena, code);
        }
    }
}

/* STATUS_END if no key is worth asking for. */
static Status ask(Deletion *deletion, int64_t pause_us, Error *error) {
    Buffer body = {0};
    const char *first = NULL;
    buffer_append_string(&body, "<Delete>");
    for (size_t i = 0; i < deletion->count; i++) {
        if (is_wanted(deletion, i)) {
            first = first == NULL ? deletion->paths[i] : first;
            const char *key = arena_format(&deletion->arena, "%s%s", deletion->bucket->prefix,
                                           deletion->paths[i]);
            map_put(&deletion->positions, slice_of_string(key), &deletion->is_deleted[i]);
            buffer_append_string(&body, "<Object>");
            xml_append_element(&body, "Key", key);
            buffer_append_string(&body, "</Object>");
        }
    }
    buffer_append_string(&body, "</Delete>");
    S3Reply reply = {0};
    Status status = STATUS_END;
    if (first != NULL) {
        S3Request request = {.operation = S3_DELETE_MANY,
                             .path = first,
                             .query = {{"delete", ""}},
                             .body = buffer_slice(&body)};
        clock_sleep_us(pause_us);
        status = s3_send(deletion->bucket, &request, &reply, error);
    }
    if (status == STATUS_OK) {
        note_outcomes(deletion, reply.xml);
    }
    s3_reply_free(&reply);
    buffer_free(&body);
    return status;
}

static Status report_refusals(Deletion *deletion, Error *error) {
    size_t refused = 0;
    size_t first = 0;
    for (size_t i = deletion->count; i-- > 0;) {
        refused += !deletion->is_deleted[i];
        first = deletion->is_deleted[i] ? first : i;
    }
    if (refused == 0) {
        return STATUS_OK;
    }
    const char *code = deletion->codes[first] == NULL ? "nothing" : deletion->codes[first];
    return error_set(error, STATUS_UNAVAILABLE, "cannot delete %s%s: %s answered %s",
                     s3_locate(deletion->bucket, deletion->paths[first], &deletion->arena),
                     refused > 1 ? arena_format(&deletion->arena, " and %zu more", refused - 1)
                                 : "",
                     deletion->bucket->url, text_excerpt(slice_of_string(code)).text);
}

Status s3_delete(const S3Bucket *bucket, const char *const *paths, size_t count, bool *is_deleted,
                 Error *error) {
    for (size_t i = 0; i < count; i++) {
        if ((count == 1 || !fits_xml(paths[i])) &&
            delete_one(bucket, paths[i], &is_deleted[i], error) != STATUS_OK) {
            return error->status;
        }
    }
    Deletion deletion = {
        .bucket = bucket, .paths = paths, .count = count, .is_deleted = is_deleted};
    deletion.codes = (const char **)arena_zeroed(&deletion.arena, count, sizeof(char *));
    Status status = STATUS_OK;
    for (int round = 0; round < MAX_ROUNDS && status == STATUS_OK; round++) {
        status = ask(&deletion, FIRST_PAUSE_US * round * round, error);
    }
    if (status == STATUS_OK || status == STATUS_END) {
        status = report_refusals(&deletion, error);
    }
    map_free(&deletion.positions);
    arena_free(&deletion.arena);
    return status;
}
