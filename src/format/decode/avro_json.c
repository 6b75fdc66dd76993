#include "format/decode/avro_json.h"

#include <endian.h>
#include <math.h>

#include "base/text.h"
#include "base/uuid.h"
#include "format/decode/avro_text.h"
#include "format/decode/json_scan.h"
#include "stream/wire/varint.h"

#define KEPT_MEMORY_BYTES (2 * MIB)

_Static_assert(JSON_MAX_DEPTH == 64 && AVRO_MAX_JSON_BYTES / MIB == 32 &&
                   AVRO_MAX_EMPTY_ITEMS == 65536 && AVRO_MAX_DECIMAL_BYTES == 256,
               "the messages have the numbers");

/* Remembers its first problem. After one, every read gives zero or nothing. */
typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    const char *problem;
    Buffer *out;
    Buffer *marks;
    bool has_bytes;
    int depth;
    int open_arrays;
    int empty_items;
} Reader;

static void convert_value(Reader *reader, const AvroType *type);

static void refuse(Reader *reader, const char *problem) {
    if (reader->problem == NULL) {
        reader->problem = problem;
        reader->end = reader->at;
    }
}

static int64_t read_long(Reader *reader) {
    const uint8_t *first = reader->at;
    int64_t value = 0;
    bool is_whole = varint_read(&reader->at, reader->end, &value);
    if (UNLIKELY(reader->at - first == VARINT_MAX_BYTES && reader->at[-1] > 1)) {
        refuse(reader, "a number has more than 64 bits");
    } else if (UNLIKELY(!is_whole)) {
        refuse(reader, "the data ends too soon");
    }
    return reader->problem == NULL ? value : 0;
}

static int64_t read_int(Reader *reader) {
    int64_t value = read_long(reader);
    if (UNLIKELY(value < INT32_MIN || value > INT32_MAX)) {
        refuse(reader, "an int has more than 32 bits");
        return 0;
    }
    return value;
}

static Slice read_fixed(Reader *reader, size_t size) {
    if (UNLIKELY(size > (size_t)(reader->end - reader->at))) {
        refuse(reader, "the data ends too soon");
        size = 0;
    }
    reader->at += size;
    return slice_of(reader->at - size, size);
}

static Slice read_bytes(Reader *reader) {
    int64_t size = read_long(reader);
    if (UNLIKELY(size < 0)) {
        refuse(reader, "a length is negative");
    }
    return read_fixed(reader, (size_t)size);
}

/* NULL on a problem. */
static const AvroMember *read_choice(Reader *reader, const AvroType *type) {
    uint64_t index = (uint64_t)read_long(reader);
    if (UNLIKELY(index >= type->member_count)) {
        refuse(reader, type->kind == AVRO_ENUM ? "an enum has no such symbol"
                                               : "a union has no such branch");
    }
    return reader->problem == NULL ? &type->members[index] : NULL;
}

/* Of the value that comes next. Nothing within an array has a column of its own. */
static void mark(Reader *reader, Meaning meaning) {
    if (reader->open_arrays == 0) {
        MeaningMark added = {(uint32_t)reader->out->size, meaning};
        buffer_append(reader->marks, &added, sizeof added);
        reader->has_bytes |= meaning == MEANING_BYTES;
    }
}

static void convert_string(Reader *reader) {
    Slice text = read_bytes(reader);
    size_t plain = 0;
    while (plain < text.size && text.data[plain] >= ' ' && text.data[plain] < 0x80 &&
           text.data[plain] != '"' && text.data[plain] != '\\') {
        plain++;
    }
    if (LIKELY(plain == text.size)) {
        buffer_append_byte(reader->out, '"');
        buffer_append_slice(reader->out, text);
        buffer_append_byte(reader->out, '"');
    } else if (utf8_is_valid(text)) {
        text_append_json(reader->out, text);
    } else {
        refuse(reader, "a string is not UTF-8");
    }
}

static void convert_integer(Reader *reader, const AvroType *type, int64_t value) {
    if (type->logical == AVRO_PLAIN) {
        avro_append_integer(reader->out, value);
    } else if (type->logical == AVRO_DATE) {
        avro_append_date(reader->out, value);
    } else if (type->logical == AVRO_TIME) {
        avro_append_time(reader->out, value, type->scale);
    } else {
        mark(reader, MEANING_TIME);
        avro_append_timestamp(reader->out, value, type->scale, type->logical == AVRO_TIMESTAMP);
    }
}

static void convert_real(Reader *reader, AvroKind kind) {
    float narrow = 0;
    double value = 0;
    Slice bytes = read_fixed(reader, kind == AVRO_FLOAT ? sizeof narrow : sizeof value);
    memcpy(kind == AVRO_FLOAT ? (void *)&narrow : (void *)&value, bytes.data, bytes.size);
    value = kind == AVRO_FLOAT ? narrow : value;
    if (UNLIKELY(!isfinite(value))) {
        mark(reader, MEANING_DOUBLE);
    }
    avro_append_double(reader->out, value);
}

static bool enter(Reader *reader, char bracket) {
    if (reader->depth == JSON_MAX_DEPTH) {
        refuse(reader, "nested deeper than the limit of 64 levels");
        return false;
    }
    reader->depth++;
    buffer_append_byte(reader->out, (uint8_t)bracket);
    return true;
}

/* Each member is followed by a comma, and the bracket replaces the last. */
static void leave(Reader *reader, char bracket) {
    Buffer *out = reader->out;
    reader->depth--;
    out->size -= out->data[out->size - 1] == ',';
    buffer_append_byte(out, (uint8_t)bracket);
}

static void convert_decimal(Reader *reader, const AvroType *type, Slice bytes) {
    int64_t scale = type->scale;
    if (type->logical == AVRO_BIG_DECIMAL) {
        Reader inner = {.at = bytes.data, .end = bytes.data + bytes.size};
        bytes = read_bytes(&inner);
        scale = read_int(&inner);
        if (inner.problem != NULL || inner.at != inner.end) {
            refuse(reader, "a big-decimal is malformed");
        }
    }
    if (bytes.size > AVRO_MAX_DECIMAL_BYTES) {
        refuse(reader, "a decimal is over the limit of 256 bytes");
    } else {
        avro_append_decimal(reader->out, bytes, scale);
    }
}

static void convert_bytes(Reader *reader, const AvroType *type, Slice bytes) {
    Buffer *out = reader->out;
    if (reader->problem != NULL) {
        return;
    }
    if (type->logical == AVRO_PLAIN) {
        mark(reader, MEANING_BYTES);
        buffer_append_byte(out, '"');
        text_append_base64(out, bytes);
        buffer_append_byte(out, '"');
    } else if (type->logical == AVRO_UUID) {
        Uuid uuid;
        memcpy(uuid.bytes, bytes.data, sizeof uuid.bytes);
        text_append_json(out, slice_of_string(uuid_text(uuid).text));
    } else if (type->logical != AVRO_DURATION) {
        convert_decimal(reader, type, bytes);
    } else if (enter(reader, '{')) {
        uint32_t parts[3];
        memcpy(parts, bytes.data, sizeof parts);
        buffer_append_format(out, "\"months\":%u,\"days\":%u,\"milliseconds\":%u",
                             le32toh(parts[0]), le32toh(parts[1]), le32toh(parts[2]));
        leave(reader, '}');
    }
}

static void convert_item(Reader *reader, const AvroType *type) {
    const uint8_t *first = reader->at;
    if (type->kind == AVRO_MAP) {
        convert_string(reader);
        buffer_append_byte(reader->out, ':');
    }
    convert_value(reader, type->items);
    buffer_append_byte(reader->out, ',');
    if (UNLIKELY(reader->at == first) && ++reader->empty_items > AVRO_MAX_EMPTY_ITEMS) {
        refuse(reader, "over the limit of 65,536 array items that take no bytes");
    }
}

/* A block with a negative count also says how long it is. */
static void convert_blocks(Reader *reader, const AvroType *type) {
    bool is_array = type->kind == AVRO_ARRAY;
    if (!enter(reader, is_array ? '[' : '{')) {
        return;
    }
    reader->open_arrays += is_array;
    for (int64_t count; (count = read_long(reader)) != 0;) {
        int64_t size_bytes = count < 0 ? read_long(reader) : 0;
        const uint8_t *first = reader->at;
        for (uint64_t left = count < 0 ? -(uint64_t)count : (uint64_t)count;
             left > 0 && reader->problem == NULL; left--) {
            convert_item(reader, type);
        }
        if (count < 0 && reader->at - first != size_bytes) {
            refuse(reader, "a block is not as long as it says");
        }
    }
    reader->open_arrays -= is_array;
    leave(reader, is_array ? ']' : '}');
}

static void convert_record(Reader *reader, const AvroType *type, bool says_its_name) {
    Buffer *out = reader->out;
    if (!enter(reader, '{')) {
        return;
    }
    for (size_t i = 0; i < type->member_count && reader->problem == NULL; i++) {
        buffer_append_slice(out, type->members[i].name);
        buffer_append_byte(out, ':');
        convert_value(reader, type->members[i].type);
        buffer_append_byte(out, ',');
    }
    if (says_its_name) {
        buffer_append_string(out, "\"_type\":");
        buffer_append_slice(out, type->full_name);
    }
    leave(reader, '}');
}

static void convert_branch(Reader *reader, const AvroType *choice, const AvroType *branch) {
    if (branch->kind == AVRO_RECORD) {
        /* Two records may have the same fields, and then only the name tells which it was. */
        convert_record(reader, branch, choice->has_several_records);
    } else {
        convert_value(reader, branch);
    }
}

static void convert_choice(Reader *reader, const AvroType *type) {
    const AvroMember *chosen = read_choice(reader, type);
    if (chosen != NULL && type->kind == AVRO_ENUM) {
        buffer_append_slice(reader->out, chosen->name);
    } else if (chosen != NULL) {
        convert_branch(reader, type, chosen->type);
    }
}

static void convert_boolean(Reader *reader) {
    Slice byte = read_fixed(reader, 1);
    if (byte.size == 0 || *byte.data > 1) {
        refuse(reader, "a boolean is neither 0 nor 1");
    } else {
        buffer_append_string(reader->out, *byte.data == 1 ? "true" : "false");
    }
}

static void convert_value(Reader *reader, const AvroType *type) {
    switch (type->kind) {
    case AVRO_NULL:
        buffer_append_string(reader->out, "null");
        break;
    case AVRO_BOOLEAN:
        convert_boolean(reader);
        break;
    case AVRO_INT:
        convert_integer(reader, type, read_int(reader));
        break;
    case AVRO_LONG:
        convert_integer(reader, type, read_long(reader));
        break;
    case AVRO_FLOAT:
    case AVRO_DOUBLE:
        convert_real(reader, type->kind);
        break;
    case AVRO_BYTES:
        convert_bytes(reader, type, read_bytes(reader));
        break;
    case AVRO_FIXED:
        convert_bytes(reader, type, read_fixed(reader, type->size_bytes));
        break;
    case AVRO_STRING:
        convert_string(reader);
        break;
    case AVRO_MAP:
        mark(reader, MEANING_MAP);
        convert_blocks(reader, type);
        break;
    case AVRO_ARRAY:
        convert_blocks(reader, type);
        break;
    case AVRO_RECORD:
        convert_record(reader, type, false);
        break;
    case AVRO_ENUM:
    case AVRO_UNION:
        convert_choice(reader, type);
        break;
    }
    if (UNLIKELY(reader->out->size > AVRO_MAX_JSON_BYTES)) {
        refuse(reader, "as JSON it is over the limit of 32 MiB");
    }
}

static void convert_root(Reader *reader, const AvroType *root) {
    const AvroType *type = root;
    if (root->kind == AVRO_UNION) {
        const AvroMember *chosen = read_choice(reader, root);
        if (chosen == NULL) {
            return;
        }
        type = chosen->type;
    }
    if (type->kind == AVRO_RECORD || type->kind == AVRO_MAP) {
        convert_branch(reader, root, type);
    } else if (enter(reader, '{')) {
        buffer_append_string(reader->out, "\"value\":");
        convert_value(reader, type);
        leave(reader, '}');
    }
}

void avro_json_free(AvroJson *memory) {
    buffer_free(&memory->text);
    buffer_free(&memory->marks);
}

Status avro_json_convert(AvroJson *memory, const AvroType *type, Slice datum, TypedJson *json,
                         Error *error) {
    if (UNLIKELY(memory->text.capacity > KEPT_MEMORY_BYTES)) {
        avro_json_free(memory);
    }
    memory->text.size = 0;
    memory->marks.size = 0;
    Reader reader = {.at = datum.data,
                     .end = datum.data + datum.size,
                     .out = &memory->text,
                     .marks = &memory->marks};
    convert_root(&reader, type);
    if (reader.at != reader.end) {
        refuse(&reader, "more data after the value");
    }
    if (reader.problem != NULL) {
        return error_set(error, STATUS_INVALID, "invalid Avro after %zu of its %zu bytes: %s",
                         (size_t)(reader.at - datum.data), datum.size, reader.problem);
    }
    *json = (TypedJson){.text = buffer_slice(&memory->text),
                        .marks = (const MeaningMark *)memory->marks.data,
                        .mark_count = memory->marks.size / sizeof(MeaningMark),
                        .is_typed = true,
                        .has_bytes = reader.has_bytes};
    return STATUS_OK;
}
