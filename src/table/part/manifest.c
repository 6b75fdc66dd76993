#include "table/part/manifest.h"

#include <inttypes.h>
#include <jansson.h>

#include "base/instant.h"
#include "base/text.h"
#include "table/part/part_files.h"

#define MANIFEST_MAX_BYTES (16 * MIB)

/* Checksums are hexadecimal text, since not every reader of JSON keeps 64 bits of a number. */
#define CHECKSUM "\"%016" PRIx64 "\""

static void append_schema(Buffer *out, const Schema *schema) {
    buffer_append_string(out, "  \"schema\": [");
    for (size_t i = 0; i < schema->count; i++) {
        const Field *field = &schema->fields[i];
        buffer_append_format(out, "%s\n    {\"id\": %d, \"name\": ", i == 0 ? "" : ",", field->id);
        text_append_json(out, slice_of_string(field->name));
        buffer_append_format(out, ", \"type\": \"%s\"", column_type_name(field->type));
        if (field->parent != FIELD_NONE) {
            buffer_append_format(out, ", \"parent_id\": %d", schema->fields[field->parent].id);
        }
        buffer_append_byte(out, '}');
    }
    buffer_append_string(out, "\n  ],\n");
}

static void append_sources(Buffer *out, const Part *part) {
    buffer_append_string(out, "  \"sources\": [");
    for (size_t i = 0; i < part->source_count; i++) {
        const SourceRange *source = &part->sources[i];
        buffer_append_format(
            out,
            "%s\n    {\"incarnation\": \"%s\", \"partition\": %d, \"first_offset\": %" PRId64
            ", \"next_offset\": %" PRId64 ", \"count\": %" PRId64 "}",
            i == 0 ? "" : ",", uuid_text(source->incarnation).text, source->partition,
            source->first_offset, source->next_offset, source->count);
    }
    buffer_append_format(out, "\n  ],\n  \"offsets_digest\": " CHECKSUM ",\n",
                         part->offsets_digest);
}

static void append_file(Buffer *out, const char *name, FileFacts facts) {
    buffer_append_format(out, "    \"%s\": {\"size_bytes\": %" PRIu64 ", \"xxh3\": " CHECKSUM, name,
                         facts.size_bytes, facts.checksum);
}

void manifest_format(Buffer *out, const Table *table, const Schema *schema, const Part *part) {
    Arena arena = {0};
    buffer_append_format(out, "{\n  \"format_version\": %d,\n", MANIFEST_FORMAT_VERSION);
    buffer_append_format(out, "  \"table_uuid\": \"%s\",\n", uuid_text(table->uuid).text);
    buffer_append_format(out, "  \"part_id\": \"%s\",\n  \"path\": ", uuid_text(part->id).text);
    text_append_json(out, slice_of_string(part->path));
    buffer_append_format(out, ",\n  \"day\": \"%s\",\n", day_text(part->day).text);
    buffer_append_format(out, "  \"row_count\": %" PRId64 ",\n", part->row_count);
    buffer_append_format(out, "  \"key_count\": %" PRId64 ",\n", part->key_count);
    buffer_append_format(out, "  \"min_time\": \"%s\",\n", instant_text(part->min_time_us).text);
    buffer_append_format(out, "  \"max_time\": \"%s\",\n", instant_text(part->max_time_us).text);
    append_sources(out, part);
    buffer_append_format(out, "  \"definition\": %s,\n",
                         table_definition_to_json(&table->definition, &arena));
    append_schema(out, schema);
    buffer_append_string(out, "  \"files\": {\n");
    append_file(out, PART_DATA_FILE, part->data);
    buffer_append_format(out, ", \"footer_xxh3\": " CHECKSUM "},\n", part->footer_checksum);
    append_file(out, PART_INDEX_FILE, part->index);
    buffer_append_string(out, "}\n  }\n}\n");
    arena_free(&arena);
}

Status manifest_write(Store *store, const Table *table, const Schema *schema, Part *part,
                      Error *error) {
    Arena arena = {0};
    Buffer out = {0};
    manifest_format(&out, table, schema, part);
    Status status = part_file_put(store, part_file_path(part, PART_MANIFEST_FILE, &arena),
                                  buffer_slice(&out), &part->manifest, error);
    buffer_free(&out);
    arena_free(&arena);
    return status;
}

/* `*json` is NULL if the file is too large or is not JSON. */
static Status load(Store *store, const char *path, json_t **json, Error *error) {
    Buffer text = {0};
    Status status = store_get(store, path, MANIFEST_MAX_BYTES, &text, error);
    *json = status == STATUS_OK ? json_loadb((const char *)text.data, text.size, 0, NULL) : NULL;
    buffer_free(&text);
    long long version = json_integer_value(json_object_get(*json, "format_version"));
    if (version > MANIFEST_FORMAT_VERSION) {
        error_set(error, STATUS_UNSUPPORTED,
                  "%s has format version %lld, and this Varve reads version %d", path, version,
                  MANIFEST_FORMAT_VERSION);
        return error_hint(error, "use a newer Varve");
    }
    return status == STATUS_LIMIT ? STATUS_OK : status;
}

Status manifest_read_owner(Store *store, const char *path, Uuid *table_uuid, Error *error) {
    Arena arena = {0};
    json_t *json = NULL;
    path = arena_format(&arena, "%s/" PART_MANIFEST_FILE, path);
    Status status = load(store, path, &json, error);
    const char *owner = json_string_value(json_object_get(json, "table_uuid"));
    if (status == STATUS_OK && (owner == NULL || !uuid_parse(slice_of_string(owner), table_uuid))) {
        status = error_set(error, STATUS_CORRUPT, "%s is damaged", path);
    }
    json_decref(json);
    arena_free(&arena);
    return status;
}

static bool parse_source(json_t *json, SourceRange *source) {
    const char *incarnation = NULL;
    json_int_t first = 0;
    json_int_t next = 0;
    json_int_t count = 0;
    if (json_unpack(json, "{ss si sI sI sI}", "incarnation", &incarnation, "partition",
                    &source->partition, "first_offset", &first, "next_offset", &next, "count",
                    &count) != 0) {
        return false;
    }
    source->first_offset = first;
    source->next_offset = next;
    source->count = count;
    return first >= 0 && next > first &&
           uuid_parse(slice_of_string(incarnation), &source->incarnation);
}

Status manifest_read_sources(Store *store, Arena *arena, Part *part, Error *error) {
    json_t *json = NULL;
    const char *path = part_file_path(part, PART_MANIFEST_FILE, arena);
    Status status = load(store, path, &json, error);
    const json_t *list = json_object_get(json, "sources");
    part->source_count = json_array_size(list);
    SourceRange *sources = arena_zeroed(arena, part->source_count, sizeof *sources);
    part->sources = sources;
    bool is_valid = json_is_array(list);
    for (size_t i = 0; i < part->source_count && is_valid; i++) {
        is_valid = parse_source(json_array_get(list, i), &sources[i]);
    }
    json_decref(json);
    return !is_valid && status == STATUS_OK
               ? error_set(error, STATUS_CORRUPT, "%s is damaged", path)
               : status;
}
