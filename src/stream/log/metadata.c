#include "stream/log/metadata.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/logging.h"

#define LOG_FILE "log.json"

enum { VERSION = 1, MAX_FILE_BYTES = 1 << 20 };

/* Releases `document`. */
static Status write_document(const char *directory, const char *name, json_t *document,
                             Error *error) {
    char *json = json_dumps(document, JSON_INDENT(2));
    ASSERT(json != NULL);
    char *text = string_format("%s\n", json);
    char *path = string_format("%s/%s", directory, name);
    Status status = durable_file_write(path, slice_of_string(text), DURABLE_REPLACE, error);
    free(path);
    free(text);
    free(json);
    json_decref(document);
    return status;
}

static Status damaged(const char *directory, const char *name, Error *error) {
    error_set(error, STATUS_CORRUPT, "%s/%s is damaged", directory, name);
    return error_hint(error,
                      "restore it from a backup, or mend it as docs/storage-formats.md describes");
}

/* The caller releases `*document` in every case. */
static Status read_document(const char *directory, const char *name, json_t **document,
                            Error *error) {
    char *path = string_format("%s/%s", directory, name);
    Buffer bytes = {0};
    Status status = file_read_all(path, MAX_FILE_BYTES, &bytes, error);
    *document =
        status == STATUS_OK ? json_loadb((const char *)bytes.data, bytes.size, 0, NULL) : NULL;
    json_int_t version = json_integer_value(json_object_get(*document, "version"));
    if (status == STATUS_OK && version < 1) {
        status = damaged(directory, name, error);
    }
    if (version > VERSION) {
        status = error_set(error, STATUS_UNSUPPORTED,
                           "%s has log format %lld, and this Varve reads up to %d", path, version,
                           VERSION);
    }
    buffer_free(&bytes);
    free(path);
    return status;
}

Status metadata_write_log(const char *directory, Uuid identity, int64_t next_producer_id,
                          Error *error) {
    return write_document(directory, LOG_FILE,
                          json_pack("{si ss sI}", "version", VERSION, "identity",
                                    uuid_text(identity).text, "next_producer_id",
                                    (json_int_t)next_producer_id),
                          error);
}

Status metadata_read_log(const char *directory, Uuid *identity, int64_t *next_producer_id,
                         Error *error) {
    json_t *document;
    const char *text = NULL;
    json_int_t next = 0;
    Status status = read_document(directory, LOG_FILE, &document, error);
    if (status == STATUS_OK &&
        (json_unpack(document, "{ss sI}", "identity", &text, "next_producer_id", &next) != 0 ||
         !uuid_parse(slice_of_string(text), identity) || next < 0 || next > INT64_MAX / 2)) {
        status = damaged(directory, LOG_FILE, error);
    }
    *next_producer_id = next;
    json_decref(document);
    return status;
}

Status metadata_write_topic(const char *directory, const TopicDefinition *definition,
                            Error *error) {
    json_t *settings = json_object();
    for (size_t i = 0; i < definition->settings.count; i++) {
        Property setting = definition->settings.items[i];
        json_object_set_new(settings, setting.name, json_string(setting.value));
    }
    return write_document(directory, TOPIC_FILE,
                          json_pack("{si ss ss si so}", "version", VERSION, "name",
                                    definition->name, "incarnation",
                                    uuid_text(definition->incarnation).text, "partitions",
                                    definition->partition_count, "settings", settings),
                          error);
}

static bool unpack_topic(json_t *document, Arena *arena, TopicDefinition *definition) {
    const char *name;
    const char *incarnation;
    json_t *settings;
    if (json_unpack(document, "{ss ss si so}", "name", &name, "incarnation", &incarnation,
                    "partitions", &definition->partition_count, "settings", &settings) != 0 ||
        !json_is_object(settings)) {
        return false;
    }
    Property *items = arena_zeroed(arena, json_object_size(settings) + 1, sizeof *items);
    size_t count = 0;
    for (void *at = json_object_iter(settings); at != NULL;
         at = json_object_iter_next(settings, at)) {
        items[count++] =
            (Property){arena_string(arena, json_object_iter_key(at)),
                       arena_string(arena, json_string_value(json_object_iter_value(at)))};
        if (items[count - 1].value == NULL) {
            return false;
        }
    }
    definition->name = arena_string(arena, name);
    definition->settings = (Properties){items, count};
    TopicSettings parsed;
    Error error;
    return uuid_parse(slice_of_string(incarnation), &definition->incarnation) &&
           definition->partition_count >= 1 &&
           definition->partition_count <= TOPIC_MAX_PARTITIONS &&
           topic_name_check(name, &error) == STATUS_OK &&
           topic_settings_parse(definition->settings, &parsed, &error) == STATUS_OK;
}

Status metadata_read_topic(const char *directory, Arena *arena, TopicDefinition *definition,
                           Error *error) {
    json_t *document;
    Status status = read_document(directory, TOPIC_FILE, &document, error);
    if (status == STATUS_OK && !unpack_topic(document, arena, definition)) {
        status = damaged(directory, TOPIC_FILE, error);
    }
    json_decref(document);
    return status;
}

void metadata_remove_topic(const char *directory) {
    Arena arena = {0};
    DirectoryListing listing = {0};
    Error error;
    Status status = directory_sync(directory, &error);
    if (status == STATUS_OK) {
        status = directory_list(directory, &arena, &listing, &error);
    }
    for (size_t i = 0; i < listing.count && status == STATUS_OK; i++) {
        if (strcmp(listing.names[i], DELETED_FILE) != 0) {
            status = directory_remove_tree(
                arena_format(&arena, "%s/%s", directory, listing.names[i]), &error);
        }
    }
    if (status == STATUS_OK) {
        status = directory_sync(directory, &error);
    }
    if (status == STATUS_OK) {
        status = directory_remove_tree(directory, &error);
    }
    if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        logging_write_error(LOG_LEVEL_WARNING, LOG_COMPONENT, &error);
    }
    arena_free(&arena);
}
