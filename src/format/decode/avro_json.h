/* Avro's binary encoding into typed JSON, so that both formats meet a table's columns, attributes
 * and rules by one set of rules. */
#pragma once

#include "base/buffer.h"
#include "format/decode/avro_schema.h"
#include "format/decode/typed_json.h"

/* A few bytes can stand for long names many times over, or for any number of nulls. */
#define AVRO_MAX_JSON_BYTES (32 * MIB)
enum { AVRO_MAX_EMPTY_ITEMS = 65536 };

/* Memory that is used again for each datum. Zeroed, it is ready. */
typedef struct {
    Buffer text;
    Buffer marks;
} AvroJson;

void avro_json_free(AvroJson *memory);
/* `datum` must be exactly one value. `json` is always an object, and lasts until the next call:
 * what is no record or map becomes its member "value". STATUS_INVALID with the reason. */
MUST_CHECK Status avro_json_convert(AvroJson *memory, const AvroType *type, Slice datum,
                                    TypedJson *json, Error *error);
