#include "jobs/archive/reject_file.h"

#include <inttypes.h>

#include "base/checksum.h"
#include "base/text.h"
#include "format/decode/json_scan.h"
#include "jobs/rows/record_limits.h"

enum { REJECT_FORMAT_VERSION = 1 };
/* More than a line's names and numbers take. */
#define LINE_FRAME_BYTES (2 * KIB)
#define READ_BYTES (256 * KIB)

const char *reject_file_path(const Table *table, int64_t created_us, Uuid id, Arena *arena) {
    return arena_format(arena, "_rejects/%s/%s/%s/%s.jsonl", table->definition.project,
                        table->definition.name, day_text(instant_day(created_us)).text,
                        uuid_text(id).text);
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
                        const Record *record, const char *reason) {
    buffer_append_format(lines, "{\"version\":%d", REJECT_FORMAT_VERSION);
    append_text(lines, "project", table->definition.project);
    append_text(lines, "table", table->definition.name);
    append_text(lines, "topic", table->definition.topic);
    append_text(lines, "incarnation", uuid_text(incarnation).text);
    buffer_append_format(lines, ",\"partition\":%d,\"offset\":%" PRId64, partition, record->offset);
    append_text(lines, "time", instant_text(clock_wall_us()).text);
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
} Reader;

/* jansson would build a second copy of each line, and a line can be many megabytes. */
static int64_t parse_line(Reader *reader, const JsonValue *line, Arena *arena, Reject *reject) {
    int64_t version = 0;
    JsonItems items = json_items(line);
    JsonValue key;
    JsonValue value;
    while (json_items_next(&items, &key, &value)) {
        Slice name = slice_of(key.text.data + 1, key.text.size - 2);
        Slice text = json_value_content(&value, &reader->scratch);
        int64_t number = 0;
        if (value.kind == JSON_KIND_NUMBER && !json_number_to_long(&value.number, &number)) {
            continue;
        }
        if (slice_is(name, "version")) {
            version = number;
        } else if (slice_is(name, "project")) {
            reject->project = arena_copy(arena, text);
        } else if (slice_is(name, "table")) {
            reject->table = arena_copy(arena, text);
        } else if (slice_is(name, "topic")) {
            reject->topic = arena_copy(arena, text);
        } else if (slice_is(name, "partition")) {
            reject->partition = (int32_t)number;
        } else if (slice_is(name, "offset")) {
            reject->offset = number;
        } else if (slice_is(name, "timestamp_ms")) {
            reject->timestamp_ms = number;
        } else if (slice_is(name, "time")) {
            (void)instant_parse(NULL, text, &reject->time_us);
        } else if (slice_is(name, "reason")) {
            reject->reason = slice_of(arena_copy(arena, text), text.size);
        } else if (slice_is(name, "data") || slice_is(name, "data_base64")) {
            /* The last member, so the scratch buffer keeps it. */
            reject->data = text;
            reject->is_base64 = !slice_is(name, "data");
        }
    }
    return version;
}

static Status visit_line(Reader *reader, Slice text, Error *error) {
    JsonValue line;
    if (json_validate(text, &line, error) != STATUS_OK || line.kind != JSON_KIND_OBJECT) {
        return error_set(error, STATUS_CORRUPT, "%s has a line that is not a reject",
                         reader->file->path);
    }
    Arena arena = {0};
    Reject reject = {0};
    int64_t version = parse_line(reader, &line, &arena, &reject);
    Status status =
        version == REJECT_FORMAT_VERSION
            ? reader->visit(reader->context, &reject, error)
            : error_set(error, STATUS_UNSUPPORTED,
                        "%s has reject format version %" PRId64 ", and this Varve reads version %d",
                        reader->file->path, version, REJECT_FORMAT_VERSION);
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
    return status;
}
