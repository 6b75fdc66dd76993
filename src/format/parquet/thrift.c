#include "format/parquet/thrift.h"

enum { LONG_LIST = 15 };

static void begin_field(ThriftWriter *writer, int id, ThriftType type) {
    if (id == THRIFT_ELEMENT) {
        return;
    }
    int step = id - writer->last_ids[writer->depth];
    ASSERT(step > 0 && step < 16);
    buffer_append_byte(writer->out, (uint8_t)(step << 4 | (int)type));
    writer->last_ids[writer->depth] = id;
}

void thrift_begin_struct(ThriftWriter *writer, int id) {
    begin_field(writer, id, THRIFT_STRUCT);
    ASSERT(writer->depth + 1 < THRIFT_MAX_DEPTH);
    writer->last_ids[++writer->depth] = 0;
}

void thrift_end_struct(ThriftWriter *writer) {
    buffer_append_byte(writer->out, 0);
    writer->depth--;
}

void thrift_begin_list(ThriftWriter *writer, int id, ThriftType type, size_t count) {
    begin_field(writer, id, THRIFT_LIST);
    buffer_append_byte(writer->out, (uint8_t)(MIN_OF(count, LONG_LIST) << 4 | type));
    if (count >= LONG_LIST) {
        bytes_append_uleb(writer->out, count);
    }
}

void thrift_write_bool(ThriftWriter *writer, int id, bool value) {
    ThriftType type = value ? THRIFT_TRUE : THRIFT_FALSE;
    if (id == THRIFT_ELEMENT) {
        buffer_append_byte(writer->out, (uint8_t)type);
    } else {
        begin_field(writer, id, type);
    }
}

void thrift_write_i32(ThriftWriter *writer, int id, int32_t value) {
    begin_field(writer, id, THRIFT_I32);
    bytes_append_zigzag(writer->out, value);
}

void thrift_write_i64(ThriftWriter *writer, int id, int64_t value) {
    begin_field(writer, id, THRIFT_I64);
    bytes_append_zigzag(writer->out, value);
}

void thrift_write_binary(ThriftWriter *writer, int id, Slice value) {
    begin_field(writer, id, THRIFT_BINARY);
    bytes_append_uleb(writer->out, value.size);
    buffer_append_slice(writer->out, value);
}

bool thrift_next_field(ByteCursor *in, ThriftField *field) {
    uint64_t header = bytes_take_fixed(in, 1);
    if (header == 0) {
        return false;
    }
    int64_t id = header >> 4 == 0 ? bytes_take_zigzag(in) : field->id + (int64_t)(header >> 4);
    if (id <= field->id || id > INT16_MAX) {
        bytes_fail(in);
        return false;
    }
    *field = (ThriftField){(int)id, (ThriftType)(header & 15)};
    return true;
}

static size_t read_list_header(ByteCursor *in, ThriftType *type) {
    uint64_t header = bytes_take_fixed(in, 1);
    uint64_t count = header >> 4 == LONG_LIST ? bytes_take_uleb(in) : header >> 4;
    *type = (ThriftType)(header & 15);
    if (count > in->rest.size) {
        bytes_fail(in);
    }
    return in->failed ? 0 : count;
}

static void skip_value(ByteCursor *in, ThriftType type, int depth) {
    if (depth > THRIFT_MAX_DEPTH) {
        bytes_fail(in);
        return;
    }
    ThriftField inner = {0};
    switch (type) {
    case THRIFT_TRUE:
    case THRIFT_FALSE:
        break;
    case THRIFT_I32:
    case THRIFT_I64:
        bytes_take_uleb(in);
        break;
    case THRIFT_BINARY:
        thrift_read_binary(in);
        break;
    case THRIFT_LIST:
        for (size_t left = read_list_header(in, &inner.type); left > 0 && !in->failed; left--) {
            if (inner.type <= THRIFT_FALSE) {
                bytes_take(in, 1);
            } else {
                skip_value(in, inner.type, depth + 1);
            }
        }
        break;
    case THRIFT_STRUCT:
        while (thrift_next_field(in, &inner)) {
            skip_value(in, inner.type, depth + 1);
        }
        break;
    default:
        bytes_fail(in);
    }
}

void thrift_skip(ByteCursor *in, ThriftType type) {
    skip_value(in, type, 0);
}

size_t thrift_read_list(ByteCursor *in, ThriftType type) {
    ThriftType found;
    size_t count = read_list_header(in, &found);
    if (found != type) {
        bytes_fail(in);
        return 0;
    }
    return count;
}

int64_t thrift_read_count(ByteCursor *in) {
    int64_t value = bytes_take_zigzag(in);
    if (value < 0) {
        bytes_fail(in);
        return 0;
    }
    return value;
}

Slice thrift_read_binary(ByteCursor *in) {
    return bytes_take(in, bytes_take_uleb(in));
}
