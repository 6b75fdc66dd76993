#include "table/store/s3_list.h"

#include "base/instant_parse.h"
#include "base/text.h"
#include "base/units.h"
#include "table/store/driver.h"

enum { MAX_MARKERS = 2 };

typedef struct Listing Listing;

struct Listing {
    const S3Bucket *bucket;
    S3Request request;
    /* The elements that say where the next page begins, and the parameters that they go into. */
    struct {
        const char *element;
        size_t parameter;
    } markers[MAX_MARKERS];
    const char *item;
    Status (*take)(Listing *listing, const XmlNode *item, Error *error);
    const char *key_prefix;
    StoreVisitor visit;
    void *context;
    S3Reply page;
};

static Status nonsense(const Listing *listing, Error *error) {
    return s3_nonsense(listing->bucket, listing->request.operation, listing->request.path, error);
}

/* A page that does not say whether it is the last must not pass for the last. */
static Status turn_page(Listing *listing, Arena *arena, Error *error) {
    const char *is_truncated = xml_text(listing->page.xml, "IsTruncated");
    if (strcmp(is_truncated, "false") == 0) {
        return STATUS_END;
    }
    Arena next = {0};
    bool has_moved = false;
    for (size_t i = 0; i < MAX_MARKERS && listing->markers[i].element != NULL; i++) {
        const char **value = &listing->request.query[listing->markers[i].parameter].value;
        const char *marker = xml_text(listing->page.xml, listing->markers[i].element);
        has_moved |= *marker != '\0' && (*value == NULL || strcmp(*value, marker) != 0);
        *value = arena_string(&next, marker);
    }
    arena_free(arena);
    *arena = next;
    return has_moved ? STATUS_OK : nonsense(listing, error);
}

/* STATUS_END only if `take` gives it. */
static Status walk(Listing *listing, Error *error) {
    Arena arena = {0};
    Status status = STATUS_OK;
    for (bool has_more = true; has_more && status == STATUS_OK;) {
        status = s3_send(listing->bucket, &listing->request, &listing->page, error);
        for (const XmlNode *item = xml_child(listing->page.xml, listing->item);
             item != NULL && status == STATUS_OK; item = xml_next(item)) {
            status = listing->take(listing, item, error);
        }
        if (status == STATUS_OK) {
            status = turn_page(listing, &arena, error);
            has_more = status != STATUS_END;
            status = has_more ? status : STATUS_OK;
        }
    }
    arena_free(&arena);
    s3_reply_free(&listing->page);
    return status;
}

/* Encoded keys are spelt as in a form, with + for a space. */
static const char *key_of(Listing *listing, const XmlNode *item, bool is_encoded) {
    char *key = arena_string(&listing->page.arena, xml_text(item, "Key"));
    char *out = key;
    for (const char *in = key; *in != '\0'; in++) {
        int high = is_encoded && *in == '%' ? hex_digit_value((uint8_t)in[1]) : -1;
        int low = high >= 0 ? hex_digit_value((uint8_t)in[2]) : -1;
        if (low >= 0 && high + low > 0) {
            *out++ = (char)(high * 16 + low);
            in += 2;
        } else {
            *out++ = (char)(is_encoded && *in == '+' ? ' ' : *in);
        }
    }
    *out = '\0';
    return key;
}

/* NULL for a key that is none of the listing's business. */
static const char *path_of(const Listing *listing, const char *key) {
    if (strncmp(key, listing->key_prefix, strlen(listing->key_prefix)) != 0) {
        return NULL;
    }
    const char *path = key + strlen(listing->bucket->prefix);
    return store_path_is_valid(path) ? path : NULL;
}

static bool read_time(const XmlNode *item, const char *name, int64_t *time_us) {
    return instant_is_valid(instant_parse(NULL, slice_of_string(xml_text(item, name)), time_us));
}

/* Adds an object or a part to the entry. */
static Status add_facts(const Listing *listing, const XmlNode *item, StoreEntry *entry,
                        Error *error) {
    int64_t size_bytes = 0;
    int64_t modified_us = 0;
    if (units_parse_integer(xml_text(item, "Size"), 0, INT64_MAX, &size_bytes, error) !=
            STATUS_OK ||
        !read_time(item, "LastModified", &modified_us)) {
        return nonsense(listing, error);
    }
    entry->size_bytes += (uint64_t)size_bytes;
    entry->modified_us = MAX_OF(entry->modified_us, modified_us);
    return STATUS_OK;
}

static Status take_object(Listing *listing, const XmlNode *item, Error *error) {
    bool is_encoded = strcmp(xml_text(listing->page.xml, "EncodingType"), "url") == 0;
    StoreEntry entry = {.path = path_of(listing, key_of(listing, item, is_encoded))};
    if (entry.path == NULL) {
        return STATUS_OK;
    }
    return add_facts(listing, item, &entry, error) == STATUS_OK
               ? listing->visit(listing->context, &entry, error)
               : error->status;
}

Status s3_list(const S3Bucket *bucket, const char *folder, StoreVisitor visit, void *context,
               Error *error) {
    Arena arena = {0};
    const char *prefix =
        arena_format(&arena, "%s%s%s", bucket->prefix, folder, *folder == '\0' ? "" : "/");
    Listing listing = {.bucket = bucket,
                       .request = {.operation = S3_LIST,
                                   .path = folder,
                                   .query = {{"continuation-token", NULL},
                                             {"encoding-type", "url"},
                                             {"list-type", "2"},
                                             {"prefix", prefix}}},
                       .markers = {{"NextContinuationToken", 0}},
                       .item = "Contents",
                       .take = take_object,
                       .key_prefix = prefix,
                       .visit = visit,
                       .context = context};
    Status status = walk(&listing, error);
    arena_free(&arena);
    return status;
}

static Status take_part(Listing *listing, const XmlNode *item, Error *error) {
    return add_facts(listing, item, listing->context, error);
}

/* An upload is as old as its latest part. One that has ended meanwhile is passed over. */
static Status take_upload(Listing *listing, const XmlNode *item, Error *error) {
    StoreEntry entry = {.path = path_of(listing, xml_text(item, "Key")),
                        .upload_id = xml_text(item, "UploadId")};
    if (entry.path == NULL) {
        return STATUS_OK;
    }
    if (*entry.upload_id == '\0' || !read_time(item, "Initiated", &entry.modified_us)) {
        return nonsense(listing, error);
    }
    Listing parts = {
        .bucket = listing->bucket,
        .request = {.operation = S3_LIST_PARTS,
                    .path = entry.path,
                    .query = {{"part-number-marker", NULL}, {"uploadId", entry.upload_id}}},
        .markers = {{"NextPartNumberMarker", 0}},
        .item = "Part",
        .take = take_part,
        .context = &entry};
    Status status = walk(&parts, error);
    if (status != STATUS_OK) {
        return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    }
    return listing->visit(listing->context, &entry, error);
}

/* The whole bucket's are asked for, because MinIO takes a prefix for one exact key. */
Status s3_list_uploads(const S3Bucket *bucket, StoreVisitor visit, void *context, Error *error) {
    Listing listing = {
        .bucket = bucket,
        .request = {.operation = S3_LIST_UPLOADS,
                    .path = "",
                    .query = {{"key-marker", NULL}, {"upload-id-marker", NULL}, {"uploads", ""}}},
        .markers = {{"NextKeyMarker", 0}, {"NextUploadIdMarker", 1}},
        .item = "Upload",
        .take = take_upload,
        .key_prefix = bucket->prefix,
        .visit = visit,
        .context = context};
    return walk(&listing, error);
}
