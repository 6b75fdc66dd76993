#include "table/iceberg/folder.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/checksum.h"

#define MAX_FILE_BYTES GIB
#define METADATA_SUFFIX ".metadata.json"
enum { MAX_VERSION_DIGITS = 18 };

MetadataFolder folder_of(Store *store, const char *project, const char *table) {
    MetadataFolder folder = {.store = store};
    const char *root = arena_format(&folder.arena, "%s/%s", project, table);
    folder.path = arena_format(&folder.arena, "%s/metadata", root);
    folder.location = store_locate(store, root, &folder.arena);
    return folder;
}

const char *folder_path(MetadataFolder *folder, const char *name) {
    return arena_format(&folder->arena, "%s/%s", folder->path, name);
}

const char *folder_locate(MetadataFolder *folder, const char *name) {
    return arena_format(&folder->arena, "%s/metadata/%s", folder->location, name);
}

const char *folder_version_name(MetadataFolder *folder, int64_t version) {
    return arena_format(&folder->arena, "v%" PRId64 METADATA_SUFFIX, version);
}

const char *folder_name_in(const char *path) {
    if (path == NULL) {
        return "";
    }
    const char *slash = strrchr(path, '/');
    return slash == NULL ? path : slash + 1;
}

int64_t name_version(const char *name) {
    static const char *const kinds[] = {"-day-", "-snapshot-", "-state-", "-rejects-"};
    bool is_metadata = *name == 'v';
    const char *digits = name + is_metadata;
    size_t digit_count = strspn(digits, "0123456789");
    const char *rest = digits + digit_count;
    bool is_known = is_metadata && strncmp(rest, METADATA_SUFFIX, strlen(METADATA_SUFFIX)) == 0;
    for (size_t i = 0; i < COUNT_OF(kinds) && !is_metadata; i++) {
        is_known |= strncmp(rest, kinds[i], strlen(kinds[i])) == 0;
    }
    const char *extension = is_known ? strrchr(rest, '.') : NULL;
    is_known =
        extension != NULL && (strcmp(extension, ".json") == 0 || strcmp(extension, ".avro") == 0 ||
                              strcmp(extension, ".tmp") == 0);
    return is_known && digit_count <= MAX_VERSION_DIGITS && *digits != '0'
               ? strtoll(digits, NULL, 10)
               : 0;
}

bool name_has_checksum_of(const char *name, Slice bytes) {
    char text[sizeof "-0123456789abcdef."];
    (void)snprintf(text, sizeof text, "-%016" PRIx64 ".", checksum_xxh3(bytes));
    return strstr(name, text) != NULL;
}

Status folder_read(MetadataFolder *folder, const char *name, Buffer *bytes, Error *error) {
    bytes->size = 0;
    return store_get(folder->store, folder_path(folder, name), MAX_FILE_BYTES, bytes, error);
}

Status folder_put(MetadataFolder *folder, int64_t version, const char *what, const char *extension,
                  Slice bytes, const char **name, Error *error) {
    *name = arena_format(&folder->arena, "%" PRId64 "-%s-%016" PRIx64 ".%s", version, what,
                         checksum_xxh3(bytes), extension);
    return store_put(folder->store, folder_path(folder, *name), bytes, error);
}

Status folder_blame(MetadataFolder *folder, const char *name, const char *state, Error *error) {
    return error_set(error, STATUS_CORRUPT, "%s is %s", folder_locate(folder, name), state);
}

Status folder_get(MetadataFolder *folder, const char *name, Buffer *bytes, Error *error) {
    Status status =
        name_version(name) == 0 ? STATUS_NOT_FOUND : folder_read(folder, name, bytes, error);
    if (status == STATUS_NOT_FOUND) {
        return folder_blame(folder, name, "missing", error);
    }
    if (status == STATUS_LIMIT ||
        (status == STATUS_OK && !name_has_checksum_of(name, buffer_slice(bytes)))) {
        return folder_blame(folder, name, "damaged", error);
    }
    return status;
}

Status folder_get_json(MetadataFolder *folder, const char *name, json_t **json, Error *error) {
    Buffer bytes = {0};
    Status status = folder_get(folder, name, &bytes, error);
    *json = status == STATUS_OK ? json_loadb((const char *)bytes.data, bytes.size, 0, NULL) : NULL;
    buffer_free(&bytes);
    return status == STATUS_OK && *json == NULL ? folder_blame(folder, name, "damaged", error)
                                                : status;
}

static Status note_version(void *context, const StoreEntry *entry, Error *error) {
    (void)error;
    NewestVersions *newest = context;
    const char *name = folder_name_in(entry->path);
    int64_t version = name_version(name);
    newest->of_any_file = MAX_OF(newest->of_any_file, version);
    if (version > 0 && *name == 'v' && strcmp(strchr(name, '.'), METADATA_SUFFIX) == 0) {
        newest->of_metadata = MAX_OF(newest->of_metadata, version);
    }
    return STATUS_OK;
}

Status folder_find_newest(MetadataFolder *folder, NewestVersions *newest, Error *error) {
    *newest = (NewestVersions){0};
    return store_list(folder->store, folder->path, note_version, newest, error);
}
