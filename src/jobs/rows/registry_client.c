#include "jobs/rows/registry_client.h"

#include <endian.h>
#include <jansson.h>
#include <stdio.h>

#include "base/map.h"
#include "base/text.h"
#include "base/uuid.h"

enum { MAX_SCHEMAS = 256, FIRST_NOT_FOUND_CODE = 40401, LAST_NOT_FOUND_CODE = 40403 };
#define MAX_TEXT_BYTES (2 * MIB)

/* Within a fetch STATUS_INVALID is a refusal, with the reason in the error. */
typedef struct {
    const RegistryClient *client;
    Map asked;                /* paths */
    Slice texts[MAX_SCHEMAS]; /* each after those that it refers to */
    size_t text_count;
    size_t received_bytes;
    bool is_json;
    Arena arena;
} Fetch;

SchemaIdText schema_id_text(const SchemaId *id) {
    SchemaIdText result;
    Uuid guid;
    uint32_t number = 0;
    memcpy(guid.bytes, id->bytes + 1, sizeof guid.bytes);
    memcpy(&number, id->bytes + 1, sizeof number);
    if (id->bytes[0] == 0) {
        (void)snprintf(result.text, sizeof result.text, "%d", (int32_t)be32toh(number));
    } else {
        (void)snprintf(result.text, sizeof result.text, "%s", uuid_text(guid).text);
    }
    return result;
}

/* A 404 alone may be a proxy's, or come from a wrong path. Only the registry's own codes for a
 * missing subject, version or schema say that it does not exist. */
static Status judge_answer(int code, const json_t *body, Error *error) {
    json_int_t detail = json_integer_value(json_object_get(body, "error_code"));
    if (code == 200 && json_is_string(json_object_get(body, "schema"))) {
        return STATUS_OK;
    }
    if (code == 404 && detail >= FIRST_NOT_FOUND_CODE && detail <= LAST_NOT_FOUND_CODE) {
        return error_set(error, STATUS_INVALID, "the schema registry does not have it");
    }
    if (code == 401 || code == 403) {
        error_set(error, STATUS_USAGE, "access is denied (HTTP %d)", code);
        return error_hint(error, "schema_registry takes user:password@ before the host, each "
                                 "percent-encoded");
    }
    if (http_code_is_transient(code)) {
        return error_set(error, STATUS_UNAVAILABLE, "it answers HTTP %d", code);
    }
    error_set(error, STATUS_USAGE, "its answer (HTTP %d) is not a schema registry's", code);
    return error_hint(error, "schema_registry is the URL that comes before /schemas/ids/");
}

static Status get(Fetch *fetch, const char *path, json_t **body, Error *error) {
    static const char *const headers[] = {
        "Accept: application/vnd.schemaregistry.v1+json, application/json", NULL};
    const RegistryClient *client = fetch->client;
    size_t url_size = strlen(client->url);
    while (url_size > 0 && client->url[url_size - 1] == '/') {
        url_size--;
    }
    HttpCall call = {.url = arena_format(&fetch->arena, "%.*s%s", (int)url_size, client->url, path),
                     .headers = headers,
                     .max_body_bytes = MAX_TEXT_BYTES,
                     .is_cancelled = client->is_cancelled,
                     .context = client->context};
    HttpAnswer answer = {0};
    Status status = http_client_send(client->http, &call, &answer, error);
    fetch->received_bytes += answer.body.size;
    if (status == STATUS_LIMIT || (status == STATUS_OK && fetch->received_bytes > MAX_TEXT_BYTES)) {
        status = error_set(error, STATUS_INVALID, "the schema is over the limit of 2 MiB");
    } else if (status == STATUS_CANCELLED) {
        status = error_set(error, STATUS_UNAVAILABLE, "it takes too long to answer");
    } else if (status == STATUS_OK) {
        const char *text = buffer_string(&answer.body);
        *body = json_loadb(text, answer.body.size, JSON_ALLOW_NUL, NULL);
        status = judge_answer(answer.code, *body, error);
    }
    http_answer_free(&answer);
    return status;
}

static Status collect(Fetch *fetch, const char *path, Error *error);

static Status collect_reference(Fetch *fetch, const json_t *reference, Error *error) {
    const char *subject = json_string_value(json_object_get(reference, "subject"));
    json_int_t version = json_integer_value(json_object_get(reference, "version"));
    if (subject == NULL || version == 0) {
        return error_set(error, STATUS_INVALID, "a reference has no subject or no version");
    }
    Buffer path = {0};
    buffer_append_string(&path, "/subjects/");
    http_append_encoded(&path, slice_of_string(subject), "");
    /* Data outlives the soft deletion of its schemas. */
    buffer_append_format(&path, "/versions/%lld?deleted=true", version);
    Status status = collect(fetch, buffer_string(&path), error);
    buffer_free(&path);
    if (status == STATUS_INVALID) {
        error_prefix(error, "reference to \"%s\" version %lld",
                     text_excerpt(slice_of_string(subject)).text, version);
    }
    return status;
}

static Status collect_avro(Fetch *fetch, const json_t *body, Error *error) {
    const json_t *references = json_object_get(body, "references");
    for (size_t i = 0; i < json_array_size(references); i++) {
        if (collect_reference(fetch, json_array_get(references, i), error) != STATUS_OK) {
            return error->status;
        }
    }
    const json_t *schema = json_object_get(body, "schema");
    Slice text = slice_of(json_string_value(schema), json_string_length(schema));
    fetch->texts[fetch->text_count++] = slice_of(arena_copy(&fetch->arena, text), text.size);
    return STATUS_OK;
}

static Status collect(Fetch *fetch, const char *path, Error *error) {
    if (map_get(&fetch->asked, slice_of_string(path)) != NULL) {
        return STATUS_OK;
    }
    if (fetch->asked.count == MAX_SCHEMAS) {
        return error_set(error, STATUS_INVALID, "over the limit of %d references", MAX_SCHEMAS - 1);
    }
    bool is_root = fetch->asked.count == 0;
    map_put(&fetch->asked, slice_of_string(path), fetch);
    json_t *body = NULL;
    Status status = get(fetch, path, &body, error);
    const char *type = json_string_value(json_object_get(body, "schemaType"));
    if (status == STATUS_OK && (type == NULL || strcmp(type, "AVRO") == 0)) {
        status = collect_avro(fetch, body, error);
    } else if (status == STATUS_OK && is_root && strcmp(type, "JSON") == 0) {
        fetch->is_json = true;
    } else if (status == STATUS_OK) {
        status = error_set(error, STATUS_INVALID, "it is a %s schema, not an Avro one",
                           text_excerpt(slice_of_string(type)).text);
    }
    json_decref(body);
    return status;
}

Status registry_client_fetch(const RegistryClient *client, const SchemaId *id, WriterSchema *schema,
                             Error *error) {
    SchemaIdText name = schema_id_text(id);
    if (client->url == NULL) {
        error_set(error, STATUS_USAGE, "schema %s is needed, and no schema_registry is set",
                  name.text);
        return error_hint(error, "add `schema_registry: http://HOST:8081` to varve.yaml");
    }
    Fetch fetch = {.client = client};
    Status status = collect(&fetch,
                            arena_format(&fetch.arena, "/schemas/%s/%s",
                                         id->bytes[0] == 0 ? "ids" : "guids", name.text),
                            error);
    if (status == STATUS_OK && !fetch.is_json) {
        status =
            avro_schema_parse(fetch.texts, fetch.text_count, &schema->arena, &schema->type, error);
    }
    map_free(&fetch.asked);
    arena_free(&fetch.arena);
    if (status == STATUS_INVALID) {
        schema->refusal = arena_format(&schema->arena, "schema %s: %s", name.text, error->message);
        return STATUS_OK;
    }
    return status == STATUS_OK
               ? status
               : error_prefix(error, "cannot fetch schema %s from the registry at %s", name.text,
                              http_url_shown(client->url).text);
}
