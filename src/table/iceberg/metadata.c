#include "table/iceberg/metadata.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "table/iceberg/iceberg_schema.h"

#define PROPERTY_FORMAT "varve.format-version"
#define PROPERTY_MAX_AGE "varve.snapshots.max-age-ms"
#define PROPERTY_MAX_COUNT "varve.snapshots.max-count"

const char *member_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text != NULL ? text : "";
}

int64_t member_integer(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_string(value) ? strtoll(json_string_value(value), NULL, 10)
                                 : json_integer_value(value);
}

void member_set_integer_text(json_t *object, const char *key, int64_t value) {
    json_object_set_new(object, key, json_sprintf("%" PRId64, value));
}

static json_t *last_of(const json_t *array) {
    return json_array_get(array, json_array_size(array) - 1);
}

json_t *metadata_new(Uuid table_uuid, const char *location) {
    /* The first keeps other engines' clean-ups from the files that Iceberg does not list. The
     * second is for Spark, whose vectorised reader in Iceberg 1.10 lacks byte stream split. */
    json_t *properties =
        json_pack("{ss ss}", "gc.enabled", "false", "read.parquet.vectorization.enabled", "false");
    member_set_integer_text(properties, PROPERTY_FORMAT, PUBLISHED_FORMAT_VERSION);
    return json_pack("{si ss ss so si si s[{si s[]}] si s[] s[] s[] s[]}", "format-version", 2,
                     "table-uuid", uuid_text(table_uuid).text, "location", location, "properties",
                     properties, "default-spec-id", 0, "last-partition-id", PARTITION_FIELD_ID,
                     "sort-orders", "order-id", 0, "fields", "default-sort-order-id", 0, "schemas",
                     "snapshots", "snapshot-log", "metadata-log");
}

Status metadata_parse(MetadataFolder *folder, const char *name, Slice bytes, json_t **metadata,
                      Error *error) {
    *metadata = bytes.size == 0 ? NULL : json_loadb((const char *)bytes.data, bytes.size, 0, NULL);
    int64_t format = member_integer(json_object_get(*metadata, "properties"), PROPERTY_FORMAT);
    if (format == PUBLISHED_FORMAT_VERSION && metadata_snapshot_count(*metadata) > 0) {
        return STATUS_OK;
    }
    json_decref(*metadata);
    *metadata = NULL;
    if (format <= PUBLISHED_FORMAT_VERSION) {
        return folder_blame(folder, name, "damaged", error);
    }
    error_set(error, STATUS_UNSUPPORTED,
              "%s has format version %" PRId64 ", and this Varve reads version %d",
              folder_locate(folder, name), format, PUBLISHED_FORMAT_VERSION);
    return error_hint(error, "use a newer Varve");
}

size_t metadata_snapshot_count(const json_t *metadata) {
    return json_array_size(json_object_get(metadata, "snapshots"));
}

const json_t *metadata_snapshot(const json_t *metadata, size_t position) {
    return json_array_get(json_object_get(metadata, "snapshots"), position);
}

const json_t *metadata_current_snapshot(const json_t *metadata) {
    return last_of(json_object_get(metadata, "snapshots"));
}

int64_t snapshot_revision(const json_t *snapshot) {
    return member_integer(json_object_get(snapshot, "summary"), SUMMARY_REVISION);
}

const char *snapshot_state_name(const json_t *snapshot) {
    return member_text(json_object_get(snapshot, "summary"), SUMMARY_STATE);
}

const char *snapshot_list_name(const json_t *snapshot) {
    return folder_name_in(member_text(snapshot, "manifest-list"));
}

void metadata_set_expiry(json_t *metadata, const TableDefinition *definition) {
    json_t *properties = json_object_get(metadata, "properties");
    member_set_integer_text(properties, PROPERTY_MAX_AGE,
                            definition->snapshot_max_age_us / US_PER_MS);
    member_set_integer_text(properties, PROPERTY_MAX_COUNT, definition->snapshot_max_count);
}

const json_t *metadata_adopt_definition(json_t *metadata, const TableImage *image) {
    const TableDefinition *definition = &image->definition;
    metadata_set_expiry(metadata, definition);
    json_object_set_new(
        metadata, "partition-specs",
        json_pack("[{si so}]", "spec-id", 0, "fields",
                  iceberg_partition_fields(&image->schema, definition->index.attributes[0].name)));
    json_object_set_new(metadata, "last-column-id", json_integer(image->last_field_id));

    json_t *schemas = json_object_get(metadata, "schemas");
    json_t *fields = iceberg_schema_fields(&image->schema);
    if (!json_equal(fields, json_object_get(last_of(schemas), "fields"))) {
        json_int_t id =
            last_of(schemas) == NULL ? 0 : member_integer(last_of(schemas), "schema-id") + 1;
        json_array_append_new(
            schemas, json_pack("{ss sI sO}", "type", "struct", "schema-id", id, "fields", fields));
        json_object_set_new(metadata, "current-schema-id", json_integer(id));
    }
    json_decref(fields);
    return last_of(schemas);
}

const json_t *metadata_partition_fields(const json_t *metadata) {
    return json_object_get(last_of(json_object_get(metadata, "partition-specs")), "fields");
}

void metadata_advance(json_t *metadata, MetadataFolder *folder, int64_t previous_version) {
    json_int_t previous_ms = member_integer(metadata, "last-updated-ms");
    if (previous_version != 0) {
        json_array_append_new(
            json_object_get(metadata, "metadata-log"),
            json_pack("{sI ss}", "timestamp-ms", previous_ms, "metadata-file",
                      folder_locate(folder, folder_version_name(folder, previous_version))));
    }
    /* Readers refuse a log that steps back, and find a snapshot by its time. */
    int64_t now_ms = clock_wall_us() / US_PER_MS;
    json_object_set_new(metadata, "last-updated-ms", json_integer(MAX_OF(now_ms, previous_ms + 1)));
}

void metadata_add_snapshot(json_t *metadata, json_t *snapshot) {
    json_t *id = json_object_get(snapshot, "snapshot-id");
    json_t *time = json_object_get(metadata, "last-updated-ms");
    json_object_set(snapshot, "timestamp-ms", time);
    json_object_set(snapshot, "schema-id", json_object_get(metadata, "current-schema-id"));
    json_object_set(metadata, "last-sequence-number", json_object_get(snapshot, "sequence-number"));
    json_object_set(metadata, "current-snapshot-id", id);
    json_object_set_new(metadata, "refs",
                        json_pack("{s{sO ss}}", "main", "snapshot-id", id, "type", "branch"));
    json_array_append_new(json_object_get(metadata, "snapshot-log"),
                          json_pack("{sO sO}", "timestamp-ms", time, "snapshot-id", id));
    json_array_append_new(json_object_get(metadata, "snapshots"), snapshot);
}

size_t metadata_count_expired(const json_t *metadata) {
    const json_t *properties = json_object_get(metadata, "properties");
    int64_t max_age_ms = member_integer(properties, PROPERTY_MAX_AGE);
    int64_t now_ms = clock_wall_us() / US_PER_MS;
    size_t count = metadata_snapshot_count(metadata);
    size_t expired = 0;
    for (; expired + 1 < count; expired++) {
        int64_t age_ms =
            now_ms - member_integer(metadata_snapshot(metadata, expired), "timestamp-ms");
        if ((int64_t)(count - expired) <= member_integer(properties, PROPERTY_MAX_COUNT) &&
            MAX_OF(age_ms, 0) < max_age_ms) {
            break;
        }
    }
    return expired;
}

void metadata_expire(json_t *metadata, json_t *dead_files, json_t *successor_states) {
    for (size_t left = metadata_count_expired(metadata); left > 0; left--) {
        json_array_remove(json_object_get(metadata, "snapshots"), 0);
        json_array_remove(json_object_get(metadata, "snapshot-log"), 0);
        json_array_append_new(successor_states,
                              json_string(snapshot_state_name(metadata_snapshot(metadata, 0))));
    }
    const json_t *oldest = metadata_snapshot(metadata, 0);
    json_t *schemas = json_object_get(metadata, "schemas");
    while (json_array_size(schemas) > 1 && member_integer(json_array_get(schemas, 0), "schema-id") <
                                               member_integer(oldest, "schema-id")) {
        json_array_remove(schemas, 0);
    }
    /* The last file stays, for a reader that has just read the hint. */
    json_t *log = json_object_get(metadata, "metadata-log");
    while (json_array_size(log) > 1) {
        const char *name = folder_name_in(member_text(json_array_get(log, 0), "metadata-file"));
        if (name_version(name) >= member_integer(oldest, "sequence-number")) {
            break;
        }
        json_array_append_new(dead_files, json_string(name));
        json_array_remove(log, 0);
    }
}
