#include "jobs/archive/reject_file.h"

#include <inttypes.h>

#include "base/checksum.h"
#include "base/text.h"
#include "jobs/archive/record_json.h"
#include "jobs/rows/record_limits.h"

enum { REJECT_FORMAT_VERSION = 1 };
/* More than a line's names and numbers take. */
#define LINE_FRAME_BYTES (2 * KIB)
#define READ_BYTES (256 * KIB)

RejectFile reject_file_new(const Table *table, int64_t created_us, const SourceRange *sources,
                           size_t source_count, Arena *arena) {
    RejectFile file = {.id = uuid_random(),
                       .created_us = created_us,
                       .sources = sources,
                       .source_count = source_count};
    file.path = arena_format(arena, "_rejects/%s/%s/%s/%s.jsonl", table->definition.project,
                             table->definition.name, day_text(instant_day(created_us)).text,
                             uuid_text(file.id).text);
    for (size_t i = 0; i < source_count; i++) {
        file.record_count += sources[i].count;
    }
    return file;
}

Status reject_file_write(Store *store, RejectFile *file, Slice lines, Error *error) {
    file->file = (FileFacts){lines.size, checksum_xxh3(lines)};
    return store_put(store, file->path, lines, error);
}

/* Writing replaces what is not UTF-8, so it is the written forms that are compared. */
bool reject_has_reason(const Reject *reject, const char *reason) {
    Buffer both = {0};
    text_append_json(&both, reject->reason);
    size_t size = both.size;
    text_append_json(&both, slice_of_string(reason));
    bool is_same =
        slice_equal(slice_of(both.data, size), slice_of(both.data + size, both.size - size));
    buffer_free(&both);
    return is_same;
}

static void append_text(Buffer *lines, const char *name, const char *text) {
    buffer_append_format(lines, ",\"%s\":", name);
    text_append_json(lines, slice_of_string(text));
}

static void append_headers(Buffer *lines, Slice headers) {
    if (headers.size <= ARCHIVE_MAX_HEADERS_BYTES) {
        buffer_append_string(lines, ",\"headers\":");
        record_append_headers_json(lines, headers);
        return;
    }
    buffer_append_string(lines, ",\"headers_base64\":\"");
    text_append_base64(lines, headers);
    buffer_append_byte(lines, '"');
}

size_t reject_file_line_bound(const Record *record, const char *reason) {
    size_t headers_bytes = record->headers.size <= ARCHIVE_MAX_HEADERS_BYTES
                               ? record->headers.size * RECORD_HEADERS_JSON_GROWTH
                               : text_json_bytes_bound(record->headers.size);
    return LINE_FRAME_BYTES + text_json_bytes_bound(strlen(reason)) +
           text_json_bytes_bound(record->key.size) + headers_bytes +
           text_json_bytes_bound(record->value.size);
}

void reject_file_append(Buffer *lines, const Table *table, Uuid incarnation, int32_t partition,
                        const Record *record, int64_t time_us, const char *reason) {
    buffer_append_format(lines, "{\"version\":%d", REJECT_FORMAT_VERSION);
    append_text(lines, "project", table->definition.project);
    append_text(lines, "table", table->definition.name);
    append_text(lines, "topic", table->definition.topic);
    append_text(lines, "incarnation", uuid_text(incarnation).text);
    buffer_append_format(lines, ",\"partition\":%d,\"offset\":%" PRId64, partition, record->offset);
    append_text(lines, "time", instant_text(time_us).text);
    append_text(lines, "reason", reason);
    buffer_append_format(lines, ",\"timestamp_ms\":%" PRId64 ",", record->timestamp_ms);
    text_append_json_bytes(lines, "key", record->key);
    append_headers(lines, record->headers);
    buffer_append_byte(lines, ',');
    text_append_json_bytes(lines, "data", record->value);
    buffer_append_string(lines, "}\n");
}

typedef struct {
    const RejectFile *file;
    StoreObject *object;
    RejectVisitor visit;
    void *context;
    Buffer unread;
    Buffer scratch;
    Buffer key;
    Buffer headers;
    Buffer value;
} Reader;

static void read_plain_member(Slice name, const JsonValue *value, Slice text, Arena *arena,
                              Reject *reject, int64_t *version) {
    int64_t number = 0;
    if (value->kind == JSON_KIND_NUMBER && !json_number_to_long(&value->number, &number)) {
        return;
    }
    if (slice_is(name, "version")) {
        *version = number;
    } else if (slice_is(name, "project")) {
        reject->project = arena_copy(arena, text);
    } else if (slice_is(name, "table")) {
        reject->table = arena_copy(arena, text);
    } else if (slice_is(name, "topic")) {
        reject->topic = arena_copy(arena, text);
    } else if (slice_is(name, "incarnation")) {
        (void)uuid_parse(text, &reject->incarnation);
    } else if (slice_is(name, "partition")) {
        reject->partition = (int32_t)number;
    } else if (slice_is(name, "offset")) {
        reject->record.offset = number;
    } else if (slice_is(name, "timestamp_ms")) {
        reject->record.timestamp_ms = number;
    } else if (slice_is(name, "time")) {
        (void)instant_parse(NULL, text, &reject->time_us);
    } else if (slice_is(name, "reason")) {
        reject->reason = slice_of(arena_copy(arena, text), text.size);
    }
}

/* jansson would build a second copy of each line, and a line can be many megabytes. */
static bool parse_line(Reader *reader, const JsonValue *line, Arena *arena, Reject *reject,
                       int64_t *version) {
    Record *record = &reject->record;
    JsonItems items = json_items(line);
    JsonValue key;
    JsonValue value;
    bool is_valid = true;
    while (json_items_next(&items, &key, &value)) {
        Slice name = slice_of(key.text.data + 1, key.text.size - 2);
        if (record_json_names_bytes(&key, "key")) {
            is_valid &= record_json_read_bytes(&key, &value, &reader->key, &record->key);
        } else if (record_json_names_bytes(&key, "data")) {
            is_valid &= record_json_read_bytes(&key, &value, &reader->value, &record->value);
            if (!slice_is(name, "data")) {
                reject->data_base64 = json_value_content(&value, &reader->scratch);
            }
        } else if (slice_is(name, "headers_base64")) {
            is_valid &= record_json_read_bytes(&key, &value, &reader->headers, &record->headers);
        } else if (slice_is(name, "headers")) {
            reader->headers.size = 0;
            is_valid &= record_json_read_headers(&value, &reader->headers);
            record->headers = buffer_slice(&reader->headers);
        } else {
            read_plain_member(name, &value, json_value_content(&value, &reader->scratch), arena,
                              reject, version);
        }
    }
    return is_valid && record->value.data != NULL;
}

static Status visit_line(Reader *reader, Slice text, Error *error) {
    Arena arena = {0};
    Reject reject = {0};
    int64_t version = REJECT_FORMAT_VERSION;
    JsonValue line;
    bool is_valid = json_validate(text, &line, error) == STATUS_OK &&
                    line.kind == JSON_KIND_OBJECT &&
                    parse_line(reader, &line, &arena, &reject, &version);
    Status status = STATUS_OK;
    if (version != REJECT_FORMAT_VERSION) {
        status =
            error_set(error, STATUS_UNSUPPORTED,
                      "%s has reject format version %" PRId64 ", and this Varve reads version %d",
                      reader->file->path, version, REJECT_FORMAT_VERSION);
    } else if (!is_valid) {
        status = error_set(error, STATUS_CORRUPT, "%s has a line that is not a reject",
                           reader->file->path);
    } else {
        status = reader->visit(reader->context, &reject, error);
    }
    arena_free(&arena);
    return status;
}

/* Appends the file's next block to `unread`. */
static Status read_block(Reader *reader, uint64_t position, Error *error) {
    size_t size = MIN_OF(reader->file->file.size_bytes - position, READ_BYTES);
    uint8_t *block = buffer_reserve(&reader->unread, size);
    reader->unread.size += size;
    return store_object_read(reader->object, position, block, size, error);
}

static Status check_file(Reader *reader, Error *error) {
    Hasher *hasher = hasher_new();
    Status status = STATUS_OK;
    for (uint64_t position = 0; position < reader->file->file.size_bytes && status == STATUS_OK;
         position += READ_BYTES) {
        status = read_block(reader, position, error);
        if (status == STATUS_OK) {
            hasher_add(hasher, buffer_slice(&reader->unread));
        }
        reader->unread.size = 0;
    }
    if (status == STATUS_OK && hasher_digest(hasher) != reader->file->file.checksum) {
        status =
            error_set(error, STATUS_CORRUPT, "%s does not match its checksum", reader->file->path);
    }
    hasher_free(hasher);
    return status;
}

static Status visit_lines(Reader *reader, Error *error) {
    Buffer *unread = &reader->unread;
    for (uint64_t position = 0; position < reader->file->file.size_bytes; position += READ_BYTES) {
        size_t searched = unread->size;
        if (read_block(reader, position, error) != STATUS_OK) {
            return error->status;
        }
        const uint8_t *line = unread->data;
        const uint8_t *end = line + unread->size;
        for (const uint8_t *at = line + searched;
             (at = memchr(at, '\n', (size_t)(end - at))) != NULL; line = ++at) {
            Status status = visit_line(reader, slice_between(line, at), error);
            if (status != STATUS_OK) {
                return status;
            }
        }
        unread->size = (size_t)(end - line);
        memmove(unread->data, line, unread->size);
    }
    return STATUS_OK;
}

Status reject_file_read(Store *store, const RejectFile *file, RejectVisitor visit, void *context,
                        Error *error) {
    Reader reader = {.file = file, .visit = visit, .context = context};
    if (store_object_open(store, file->path, &reader.object, error) != STATUS_OK) {
        return error->status;
    }
    Status status = check_file(&reader, error);
    if (status == STATUS_OK) {
        status = visit_lines(&reader, error);
    }
    store_object_close(reader.object);
    buffer_free(&reader.unread);
    buffer_free(&reader.scratch);
    buffer_free(&reader.key);
    buffer_free(&reader.headers);
    buffer_free(&reader.value);
    return status;
}
