/* Reads values in Confluent's framing: a zero byte, a schema's id in four bytes, and the data. The
 * id may be in a header instead. */
#pragma once

#include "format/decode/avro_json.h"
#include "jobs/rows/schema_registry.h"
#include "stream/wire/record.h"

#define HEADER_SCHEMA_ID "__value_schema_id"

/* Holds one schema, and gets any other from the registry's cache. Zeroed, it is ready. */
typedef struct {
    SchemaId id;
    const WriterSchema *schema; /* of that id; NULL until it is fetched */
    AvroJson memory;
} FramedReader;

void framed_reader_free(FramedReader *reader);
/* `json` lasts until the next call, and is not checked yet if the schema says that the data is
 * JSON. STATUS_INVALID with the reason to reject the record. STATUS_END if it lacks the schema:
 * fetch that, and read the record again. */
MUST_CHECK Status framed_reader_read(FramedReader *reader, const Record *record, TypedJson *json,
                                     Error *error);
/* As schema_registry_acquire. */
MUST_CHECK Status framed_reader_fetch(FramedReader *reader, SchemaRegistry *registry, Error *error);

/* No JSON text begins with a zero byte. */
static inline bool value_is_framed(Slice value) {
    return value.size >= SCHEMA_ID_NUMBER_BYTES && value.data[0] == 0;
}
