/* One codec for every Kafka message. A message is a plain struct, and a table of its fields in
 * wire order says how each version lays it out.
 *
 * Strings are `const char *`, bytes are a Slice, and an array is a pointer and a count. NULL is
 * Kafka's null where the version allows one and is written as empty elsewhere; a decoded empty
 * array is never NULL. Tagged fields are skipped when read and never written. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/uuid.h"

/* Bytes that the sender puts into a frame on its own, straight from a file. */
typedef struct {
    size_t size_bytes;
    size_t position; /* set by encoding: where in the output they belong */
} WireSplice;

typedef struct {
    Slice bytes;        /* whole record batches; those of a fetch may end in a partial one */
    WireSplice *splice; /* when encoding, in place of `bytes` */
} WireRecords;

typedef enum {
    WIRE_BOOL,
    WIRE_INT8,
    WIRE_INT16,
    WIRE_INT32,
    WIRE_INT64,
    WIRE_UUID,
    WIRE_STRING,
    WIRE_BYTES,
    WIRE_RECORDS,
    WIRE_ARRAY,
} WireType;

typedef struct WireLayout WireLayout;

typedef struct {
    const char *name;
    WireType type;
    bool is_unused; /* has no member: skipped when read, written as its fallback */
    size_t offset;
    size_t count_offset;     /* arrays */
    const WireLayout *items; /* arrays */
    int16_t since;           /* the first version that has it */
    int16_t before;          /* the first version that no longer has it; 0 for none */
    bool nullable;
    int16_t nullable_since;
    int64_t fallback; /* a number's value in the versions that lack it */
} WireField;

struct WireLayout {
    const WireField *fields;
    size_t field_count;
    size_t size_bytes;
    bool is_scalar; /* a bare array item, which has no tagged fields */
};

extern const WireLayout wire_int32_layout, wire_string_layout;

/* clang-format off */
#define WIRE_TYPE_OF(value)                                                                        \
    _Generic((value), bool: WIRE_BOOL, int8_t: WIRE_INT8, int16_t: WIRE_INT16,                     \
             int32_t: WIRE_INT32, int64_t: WIRE_INT64, Uuid: WIRE_UUID,                            \
             const char *: WIRE_STRING, Slice: WIRE_BYTES, WireRecords: WIRE_RECORDS)
#define WIRE_FIELD(Owner, member, ...)                                                             \
    {#member, WIRE_TYPE_OF(((Owner *)0)->member), .offset = offsetof(Owner, member), __VA_ARGS__}
#define WIRE_LIST(Owner, member, count, layout, ...)                                               \
    {#member, WIRE_ARRAY, .offset = offsetof(Owner, member),                                       \
     .count_offset = offsetof(Owner, count), .items = &(layout), __VA_ARGS__}
#define WIRE_UNUSED(name, type, ...) {#name, type, .is_unused = true, __VA_ARGS__}
#define WIRE_LAYOUT(Owner, ...)                                                                    \
    {.fields = (const WireField[]){__VA_ARGS__},                                                   \
     .field_count = sizeof((const WireField[]){__VA_ARGS__}) / sizeof(WireField),                  \
     .size_bytes = sizeof(Owner)}
/* clang-format on */

typedef struct {
    int16_t number;
    bool is_flexible; /* compact lengths and tagged fields */
} WireVersion;

/* A bounds-checked cursor that remembers its first problem. */
typedef struct {
    Slice rest;
    Arena *arena;      /* for strings and arrays; bytes and records stay views of the input */
    size_t items_left; /* over all arrays, which bounds the memory that a small input can claim */
    const char *problem;
    const char *field; /* where the problem is */
} WireReader;

/* Fills the struct at `message`, which has `layout`, unless `reader->problem` gets set. */
void wire_read(WireReader *reader, const WireLayout *layout, WireVersion version, void *message);
void wire_skip_tags(WireReader *reader);
/* Returns the size of the splices, which the message has on top of what was appended. Text is cut
 * at the protocol's limit of 32,767 bytes. */
size_t wire_write(Buffer *out, const WireLayout *layout, WireVersion version, const void *message);
