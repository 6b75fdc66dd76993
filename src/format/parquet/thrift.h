/* As much of Thrift's compact protocol as Parquet's metadata needs. */
#pragma once

#include "format/parquet/bytes.h"

typedef enum {
    THRIFT_TRUE = 1,
    THRIFT_FALSE = 2,
    THRIFT_I32 = 5,
    THRIFT_I64 = 6,
    THRIFT_BINARY = 8,
    THRIFT_LIST = 9,
    THRIFT_STRUCT = 12,
} ThriftType;

enum {
    THRIFT_MAX_DEPTH = 12,
    /* In place of a field's id: an element of a list, or the outermost struct. */
    THRIFT_ELEMENT = 0,
};

/* Fields are written in the order of their ids. */
typedef struct {
    Buffer *out;
    int last_ids[THRIFT_MAX_DEPTH];
    size_t depth;
} ThriftWriter;

void thrift_begin_struct(ThriftWriter *writer, int id);
void thrift_end_struct(ThriftWriter *writer);
/* The caller then writes `count` elements. A list of bools has the type THRIFT_TRUE. */
void thrift_begin_list(ThriftWriter *writer, int id, ThriftType type, size_t count);
void thrift_write_bool(ThriftWriter *writer, int id, bool value);
void thrift_write_i32(ThriftWriter *writer, int id, int32_t value);
void thrift_write_i64(ThriftWriter *writer, int id, int64_t value);
void thrift_write_binary(ThriftWriter *writer, int id, Slice value);

typedef struct {
    int id;
    ThriftType type;
} ThriftField;

/* Steps to a struct's next field, starting from a zeroed one. False at the end or on failure. */
bool thrift_next_field(ByteCursor *in, ThriftField *field);
void thrift_skip(ByteCursor *in, ThriftType type);
/* The number of elements, which is at most the number of bytes left. */
size_t thrift_read_list(ByteCursor *in, ThriftType type);
/* An i32 or i64. A negative one is a failure. */
int64_t thrift_read_count(ByteCursor *in);
Slice thrift_read_binary(ByteCursor *in);
