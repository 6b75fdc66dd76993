/* An Avro schema, as far as reading its data needs it. Defaults, aliases and the like are left out,
 * because a record is read by the schema that wrote it and by no other. */
#pragma once

#include "base/arena.h"

typedef enum {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING,
    AVRO_FIXED,
    AVRO_ENUM,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_RECORD,
    AVRO_UNION,
} AvroKind;

typedef enum {
    AVRO_PLAIN, /* also for a logical type that is unknown or invalid, as the specification asks */
    AVRO_DATE,
    AVRO_TIME,
    AVRO_TIMESTAMP,
    AVRO_LOCAL_TIMESTAMP,
    AVRO_DECIMAL,
    AVRO_BIG_DECIMAL,
    AVRO_UUID,
    AVRO_DURATION,
} AvroLogical;

typedef struct AvroType AvroType;

/* A record's field, an enum's symbol or a union's branch. */
typedef struct {
    Slice name; /* as a JSON string; none for a branch */
    const AvroType *type;
} AvroMember;

struct AvroType {
    AvroKind kind;
    AvroLogical logical;
    int32_t scale;         /* a decimal's; of a time, the digits after the second */
    size_t size_bytes;     /* fixed */
    Slice full_name;       /* of a record, as a JSON string */
    const AvroType *items; /* array, map */
    const AvroMember *members;
    size_t member_count;
    bool has_several_records; /* union */
};

/* Parses the last of `texts`. Those before it define names for the ones that follow. The types live
 * in `arena`, and may form cycles. STATUS_INVALID with the reason. */
MUST_CHECK Status avro_schema_parse(const Slice *texts, size_t count, Arena *arena,
                                    const AvroType **root, Error *error);
