/* A schema, a zero byte and a datum. What is read becomes a JSON object. */
#include "format/decode/avro_json.h"
#include "format/decode/json_scan.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Slice datum = slice_of(data, size);
    Slice schema = take_until(&datum, 0);
    Arena arena = {0};
    AvroJson memory = {0};
    const AvroType *type = NULL;
    TypedJson json;
    Error error;
    if (avro_schema_parse(&schema, 1, &arena, &type, &error) == STATUS_OK &&
        avro_json_convert(&memory, type, datum, &json, &error) == STATUS_OK) {
        ASSERT(json.text.data[0] == '{');
        ASSERT(json_validate(json.text, &(JsonValue){0}, &error) == STATUS_OK);
    }
    avro_json_free(&memory);
    arena_free(&arena);
    return 0;
}
