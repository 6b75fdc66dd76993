#include "jobs/rows/framed_reader.h"

void framed_reader_free(FramedReader *reader) {
    schema_registry_release(reader->schema);
    avro_json_free(&reader->memory);
}

/* Null if there is none. The last counts, as for Confluent's deserializers. */
static Slice find_id_header(Slice headers) {
    Slice found = {0};
    for (RecordHeader header; headers.size > 0 && record_next_header(&headers, &header);) {
        found = slice_is(header.key, HEADER_SCHEMA_ID) ? header.value : found;
    }
    return found;
}

static Status split(const Record *record, SchemaId *id, Slice *data, Error *error) {
    Slice value = record->value;
    Slice header = find_id_header(record->headers);
    if (header.data != NULL) {
        if (!(header.size == SCHEMA_ID_NUMBER_BYTES && header.data[0] == 0) &&
            !(header.size == SCHEMA_ID_GUID_BYTES && header.data[0] == 1)) {
            return error_set(error, STATUS_INVALID, "header " HEADER_SCHEMA_ID " is no schema id");
        }
        memcpy(id->bytes, header.data, header.size);
        *data = value;
        return STATUS_OK;
    }
    if (value_is_framed(value)) {
        memcpy(id->bytes, value.data, SCHEMA_ID_NUMBER_BYTES);
        *data = slice_between(value.data + SCHEMA_ID_NUMBER_BYTES, value.data + value.size);
        return STATUS_OK;
    }
    if (value.size > 0 && value.data[0] != 0) {
        return error_set(error, STATUS_INVALID,
                         "not in Confluent's framing: the magic byte is 0x%02x, not 0",
                         value.data[0]);
    }
    return error_set(error, STATUS_INVALID,
                     "not in Confluent's framing: too short for a schema id");
}

Status framed_reader_read(FramedReader *reader, const Record *record, TypedJson *json,
                          Error *error) {
    SchemaId id = {0};
    Slice data = {0};
    if (split(record, &id, &data, error) != STATUS_OK) {
        return error->status;
    }
    const WriterSchema *schema = reader->schema;
    if (schema == NULL || memcmp(id.bytes, reader->id.bytes, sizeof id.bytes) != 0 ||
        schema_registry_is_outdated(schema)) {
        schema_registry_release(schema);
        reader->schema = NULL;
        reader->id = id;
        return STATUS_END;
    }
    if (schema->refusal != NULL) {
        return error_set(error, STATUS_INVALID, "%s", schema->refusal);
    }
    if (schema->type == NULL) {
        *json = (TypedJson){.text = data};
        return STATUS_OK;
    }
    return avro_json_convert(&reader->memory, schema->type, data, json, error) == STATUS_OK
               ? STATUS_OK
               : error_prefix(error, "schema %s", schema_id_text(&id).text);
}

Status framed_reader_fetch(FramedReader *reader, SchemaRegistry *registry, Error *error) {
    ASSERT(reader->schema == NULL);
    return schema_registry_acquire(registry, &reader->id, &reader->schema, error);
}
