/* Fetches a schema, and those that it refers to, over Confluent's Schema Registry API. */
#pragma once

#include "base/http_client.h"
#include "format/decode/avro_schema.h"

enum { SCHEMA_ID_NUMBER_BYTES = 5, SCHEMA_ID_GUID_BYTES = 17 };

/* As on the wire: a 0 and a big-endian number, or a 1 and a GUID. The rest is zero. */
typedef struct {
    uint8_t bytes[SCHEMA_ID_GUID_BYTES];
} SchemaId;

typedef struct {
    char text[40];
} SchemaIdText;

SchemaIdText schema_id_text(const SchemaId *id);

/* The registry's last word on an id. With neither a type nor a refusal, the data is JSON. */
typedef struct {
    const AvroType *type;
    const char *refusal; /* why its records are rejects */
    Arena arena;
} WriterSchema;

typedef struct {
    HttpClient *http;
    const char *url; /* or NULL */
    bool (*is_cancelled)(void *context);
    void *context;
} RegistryClient;

/* One attempt. A failure says nothing about the id: STATUS_USAGE if the settings are at fault, and
 * otherwise STATUS_UNAVAILABLE. After one there is nothing to free. */
MUST_CHECK Status registry_client_fetch(const RegistryClient *client, const SchemaId *id,
                                        WriterSchema *schema, Error *error);
