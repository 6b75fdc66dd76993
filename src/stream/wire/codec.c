#include "stream/wire/codec.h"

const WireLayout wire_int32_layout = {&(const WireField){.name = "item", .type = WIRE_INT32}, 1,
                                      sizeof(int32_t), true};
const WireLayout wire_string_layout = {&(const WireField){.name = "item", .type = WIRE_STRING}, 1,
                                       sizeof(const char *), true};

/* Stands in for the member of an unused field. */
typedef union {
    int64_t number;
    Uuid uuid;
    WireRecords records;
} Scratch;

static bool is_present(const WireField *field, WireVersion version) {
    return version.number >= field->since && (field->before == 0 || version.number < field->before);
}

static bool is_nullable(const WireField *field, WireVersion version) {
    return field->nullable && version.number >= field->nullable_since;
}

/* 0 for what is not a number. */
static size_t number_bytes(WireType type) {
    static const size_t widths[WIRE_ARRAY + 1] = {
        [WIRE_BOOL] = 1, [WIRE_INT8] = 1, [WIRE_INT16] = 2, [WIRE_INT32] = 4, [WIRE_INT64] = 8};
    return widths[type];
}

static size_t length_bytes(WireType type) {
    return type == WIRE_STRING ? 2 : 4;
}

static void store_number(WireType type, void *member, int64_t value) {
    switch (type) {
    case WIRE_BOOL:
        *(bool *)member = value != 0;
        break;
    case WIRE_INT8:
        *(int8_t *)member = (int8_t)value;
        break;
    case WIRE_INT16:
        *(int16_t *)member = (int16_t)value;
        break;
    case WIRE_INT32:
        *(int32_t *)member = (int32_t)value;
        break;
    default:
        *(int64_t *)member = value;
    }
}

static int64_t load_number(WireType type, const void *member) {
    switch (type) {
    case WIRE_BOOL:
        return *(const bool *)member;
    case WIRE_INT8:
        return *(const int8_t *)member;
    case WIRE_INT16:
        return *(const int16_t *)member;
    case WIRE_INT32:
        return *(const int32_t *)member;
    default:
        return *(const int64_t *)member;
    }
}

static void fail(WireReader *reader, const char *problem) {
    if (reader->problem == NULL) {
        reader->problem = problem;
    }
    reader->rest.size = 0;
}

/* Null if the input ends first. */
static Slice take(WireReader *reader, size_t size) {
    if (size > reader->rest.size) {
        fail(reader, "is cut short");
        return (Slice){0};
    }
    Slice taken = slice_of(reader->rest.data, size);
    reader->rest = slice_of(reader->rest.data + size, reader->rest.size - size);
    return taken;
}

static int64_t read_number(WireReader *reader, size_t width) {
    Slice bytes = take(reader, width);
    uint64_t value = bytes.size > 0 && bytes.data[0] >= 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < bytes.size; i++) {
        value = value << 8 | bytes.data[i];
    }
    return (int64_t)value;
}

static uint32_t read_varint(WireReader *reader) {
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
        uint8_t byte = (uint8_t)read_number(reader, 1);
        value |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    fail(reader, "has an overlong varint");
    return 0;
}

void wire_skip_tags(WireReader *reader) {
    for (uint32_t left = read_varint(reader); left > 0 && reader->problem == NULL; left--) {
        read_varint(reader);
        take(reader, read_varint(reader));
    }
}

/* False for null and after a problem. */
static bool read_length(WireReader *reader, const WireField *field, WireVersion version,
                        size_t *length) {
    int64_t value = version.is_flexible ? (int64_t)read_varint(reader) - 1
                                        : read_number(reader, length_bytes(field->type));
    if (value < 0 && (value != -1 || !is_nullable(field, version))) {
        fail(reader, "has a negative length");
    } else if (value > (int64_t)reader->rest.size) {
        fail(reader, "is cut short");
    } else if (field->type == WIRE_STRING && value > INT16_MAX) {
        fail(reader, "is longer than 32767 bytes");
    }
    *length = (size_t)value;
    return value >= 0 && reader->problem == NULL;
}

static const char *read_string(WireReader *reader, size_t length) {
    Slice text = take(reader, length);
    if (memchr(text.data, 0, text.size) != NULL) {
        fail(reader, "holds a NUL byte");
    }
    return arena_copy(reader->arena, text);
}

static void read_array(WireReader *reader, const WireField *field, WireVersion version,
                       size_t count, uint8_t *owner) {
    if (count > reader->items_left) {
        fail(reader, "has too many items");
        return;
    }
    reader->items_left -= count;
    size_t item_bytes = field->items->size_bytes;
    uint8_t *items = arena_zeroed(reader->arena, MAX_OF(count, 1), item_bytes);
    for (size_t i = 0; i < count && reader->problem == NULL; i++) {
        wire_read(reader, field->items, version, items + i * item_bytes);
    }
    if (!field->is_unused) {
        memcpy(owner + field->offset, &items, sizeof items);
        memcpy(owner + field->count_offset, &count, sizeof count);
    }
}

static void read_field(WireReader *reader, const WireField *field, WireVersion version,
                       uint8_t *owner) {
    Scratch scratch;
    void *member = field->is_unused ? (void *)&scratch : owner + field->offset;
    size_t width = number_bytes(field->type);
    size_t length = 0;
    if (width > 0) {
        store_number(field->type, member,
                     is_present(field, version) ? read_number(reader, width) : field->fallback);
    } else if (!is_present(field, version)) {
        if (field->type == WIRE_STRING && !field->nullable) {
            *(const char **)member = "";
        }
    } else if (field->type == WIRE_UUID) {
        Slice bytes = take(reader, sizeof(Uuid));
        if (bytes.data != NULL) {
            memcpy(member, bytes.data, bytes.size);
        }
    } else if (read_length(reader, field, version, &length)) {
        switch (field->type) {
        case WIRE_STRING:
            *(const char **)member = read_string(reader, length);
            break;
        case WIRE_BYTES:
            *(Slice *)member = take(reader, length);
            break;
        case WIRE_RECORDS:
            ((WireRecords *)member)->bytes = take(reader, length);
            break;
        default:
            read_array(reader, field, version, length, owner);
        }
    }
}

void wire_read(WireReader *reader, const WireLayout *layout, WireVersion version, void *message) {
    memset(message, 0, layout->size_bytes);
    for (size_t i = 0; i < layout->field_count && reader->problem == NULL; i++) {
        if (!layout->is_scalar) {
            reader->field = layout->fields[i].name;
        }
        read_field(reader, &layout->fields[i], version, message);
    }
    if (version.is_flexible && !layout->is_scalar) {
        wire_skip_tags(reader);
    }
}

static void write_number(Buffer *out, int64_t value, size_t width) {
    uint8_t *bytes = buffer_reserve(out, width);
    for (size_t i = 0; i < width; i++) {
        bytes[i] = (uint8_t)((uint64_t)value >> 8 * (width - 1 - i));
    }
    out->size += width;
}

static void write_length(Buffer *out, const WireField *field, WireVersion version, bool is_null,
                         size_t length) {
    int64_t value = is_null && is_nullable(field, version) ? -1 : (int64_t)length;
    if (!version.is_flexible) {
        write_number(out, value, length_bytes(field->type));
        return;
    }
    uint64_t rest = (uint64_t)(value + 1);
    for (; rest >= 0x80; rest >>= 7) {
        buffer_append_byte(out, (uint8_t)(rest | 0x80));
    }
    buffer_append_byte(out, (uint8_t)rest);
}

static void write_bytes(Buffer *out, const WireField *field, WireVersion version, Slice bytes) {
    write_length(out, field, version, bytes.data == NULL, bytes.size);
    buffer_append_slice(out, bytes);
}

static size_t write_records(Buffer *out, const WireField *field, WireVersion version,
                            const WireRecords *records) {
    /* Never null, which not every client can read. */
    size_t spliced_bytes = records->splice != NULL ? records->splice->size_bytes : 0;
    write_length(out, field, version, false, records->bytes.size + spliced_bytes);
    buffer_append_slice(out, records->bytes);
    if (records->splice != NULL) {
        records->splice->position = out->size;
    }
    return spliced_bytes;
}

static size_t write_array(Buffer *out, const WireField *field, WireVersion version,
                          const uint8_t *owner) {
    const uint8_t *items = NULL;
    size_t count = 0;
    if (!field->is_unused) {
        memcpy(&items, owner + field->offset, sizeof items);
        memcpy(&count, owner + field->count_offset, sizeof count);
    }
    write_length(out, field, version, items == NULL, count);
    size_t spliced_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        spliced_bytes +=
            wire_write(out, field->items, version, items + i * field->items->size_bytes);
    }
    return spliced_bytes;
}

static size_t write_field(Buffer *out, const WireField *field, WireVersion version,
                          const uint8_t *owner) {
    static const Scratch nothing = {.records = {{0}, NULL}};
    const void *member = field->is_unused ? (const void *)&nothing : owner + field->offset;
    switch (field->type) {
    case WIRE_UUID:
        buffer_append(out, member, sizeof(Uuid));
        return 0;
    case WIRE_STRING: {
        const char *text = *(const char *const *)member;
        write_bytes(out, field, version,
                    slice_of(text, text != NULL ? strnlen(text, INT16_MAX) : 0));
        return 0;
    }
    case WIRE_BYTES:
        write_bytes(out, field, version, *(const Slice *)member);
        return 0;
    case WIRE_RECORDS:
        return write_records(out, field, version, member);
    case WIRE_ARRAY:
        return write_array(out, field, version, owner);
    default:
        write_number(out, field->is_unused ? field->fallback : load_number(field->type, member),
                     number_bytes(field->type));
        return 0;
    }
}

size_t wire_write(Buffer *out, const WireLayout *layout, WireVersion version, const void *message) {
    size_t spliced_bytes = 0;
    for (size_t i = 0; i < layout->field_count; i++) {
        if (is_present(&layout->fields[i], version)) {
            spliced_bytes += write_field(out, &layout->fields[i], version, message);
        }
    }
    if (version.is_flexible && !layout->is_scalar) {
        buffer_append_byte(out, 0);
    }
    return spliced_bytes;
}
