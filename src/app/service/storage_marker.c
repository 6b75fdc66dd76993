#include "app/service/storage_marker.h"

#include <jansson.h>

#include "base/file.h"

#define MARKER_PATH "_varve.json"
#define LOG_MARKER_NAME "log-catalog.json"
enum { MARKER_VERSION = 1, MARKER_MAX_BYTES = 4096 };

static Status stop_at_first(void *context, const StoreEntry *entry, Error *error) {
    (void)entry;
    (void)error;
    *(bool *)context = true;
    return STATUS_END;
}

/* An empty root beside a catalog with parts is a wrong path or a disk that is not mounted, and
 * writing there would split the tables in two. */
static Status check_parts_are_here(Store *store, Catalog *catalog, Arena *arena, Error *error) {
    TableList tables;
    if (catalog_list_tables(catalog, NULL, arena, &tables, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < tables.count; i++) {
        const TableDefinition *table = &tables.items[i].definition;
        const char *folder = arena_format(arena, "%s/%s", table->project, table->name);
        TableTotals totals;
        bool has_files = false;
        if (catalog_load_totals(catalog, tables.items[i].id, &totals, error) != STATUS_OK) {
            return error->status;
        }
        Status status = store_list(store, folder, stop_at_first, &has_files, error);
        if (status != STATUS_OK && status != STATUS_END && status != STATUS_NOT_FOUND) {
            return status;
        }
        if (totals.part_count > 0 && !has_files) {
            error_set(error, STATUS_USAGE, "table \"%s\" has parts, but %s holds none of them",
                      table->name, store_locate(store, folder, arena));
            return error_hint(error, "check the storage setting, and that its disk is mounted");
        }
    }
    return STATUS_OK;
}

static Slice marker_of(const Catalog *catalog, Arena *arena) {
    return slice_of_string(arena_format(arena, "{\"version\": %d, \"catalog\": \"%s\"}\n",
                                        MARKER_VERSION, uuid_text(catalog_uuid(catalog)).text));
}

static Status parse_marker(Slice text, const char *location, Uuid *owner, Error *error) {
    json_t *marker = json_loadb((const char *)text.data, text.size, 0, NULL);
    long long version = json_integer_value(json_object_get(marker, "version"));
    const char *owner_text = json_string_value(json_object_get(marker, "catalog"));
    bool has_owner = owner_text != NULL && uuid_parse(slice_of_string(owner_text), owner);
    json_decref(marker);
    if (version > MARKER_VERSION) {
        error_set(error, STATUS_UNSUPPORTED,
                  "%s has format version %lld, and this Varve reads version %d", location, version,
                  MARKER_VERSION);
        return error_hint(error, "use a newer Varve");
    }
    if (version < 1 || !has_owner) {
        error_set(error, STATUS_CORRUPT, "%s is damaged", location);
        return error_hint(
            error, "if this storage is this catalog's, remove the file, and it is written again");
    }
    return STATUS_OK;
}

Status storage_marker_read(Store *store, Uuid *owner, Error *error) {
    Arena arena = {0};
    Buffer text = {0};
    Status status = store_get(store, MARKER_PATH, MARKER_MAX_BYTES, &text, error);
    if (status == STATUS_OK) {
        status = parse_marker(buffer_slice(&text), store_locate(store, MARKER_PATH, &arena), owner,
                              error);
    }
    buffer_free(&text);
    arena_free(&arena);
    return status;
}

Status storage_marker_check(Store *store, const Catalog *catalog, Error *error) {
    Uuid owner = {0};
    Status status = storage_marker_read(store, &owner, error);
    if (status != STATUS_OK || uuid_equal(owner, catalog_uuid(catalog))) {
        return status;
    }
    Arena arena = {0};
    error_set(error, STATUS_USAGE,
              "the storage belongs to another catalog: %s names %s, and this one is %s",
              store_locate(store, MARKER_PATH, &arena), uuid_text(owner).text,
              uuid_text(catalog_uuid(catalog)).text);
    arena_free(&arena);
    return error_hint(
        error,
        "give each catalog its own storage, or bring back or rebuild the one that wrote this");
}

static Status write_if_absent(Store *store, Catalog *catalog, Error *error) {
    Status status = storage_marker_check(store, catalog, error);
    if (status != STATUS_NOT_FOUND) {
        return status;
    }
    Arena arena = {0};
    status = check_parts_are_here(store, catalog, &arena, error);
    if (status == STATUS_OK) {
        status = store_put(store, MARKER_PATH, marker_of(catalog, &arena), error);
    }
    arena_free(&arena);
    /* Another process may have been first. */
    return status == STATUS_EXISTS ? storage_marker_check(store, catalog, error) : status;
}

Status storage_marker_ensure(Store *store, Catalog *catalog, Error *error) {
    Status status = write_if_absent(store, catalog, error);
    if (status == STATUS_OK) {
        store_set_anchor(store, MARKER_PATH);
    }
    return status;
}

Status storage_marker_inspect(Store *store, Catalog *catalog, Error *error) {
    Arena arena = {0};
    Status status = storage_marker_check(store, catalog, error);
    if (status == STATUS_NOT_FOUND) {
        status = check_parts_are_here(store, catalog, &arena, error);
    }
    arena_free(&arena);
    return status;
}

Status storage_marker_ensure_for_log(const char *data_dir, const Catalog *catalog, Error *error) {
    Arena arena = {0};
    Buffer text = {0};
    Uuid owner = catalog_uuid(catalog);
    const char *path = arena_format(&arena, "%s/" LOG_MARKER_NAME, data_dir);
    Status status = file_read_all(path, MARKER_MAX_BYTES, &text, error);
    if (status == STATUS_NOT_FOUND) {
        status = durable_file_write(path, marker_of(catalog, &arena), DURABLE_CREATE_ONLY, error);
    } else if (status == STATUS_OK) {
        status = parse_marker(buffer_slice(&text), path, &owner, error);
    }
    if (status == STATUS_OK && !uuid_equal(owner, catalog_uuid(catalog))) {
        status = error_set(error, STATUS_USAGE,
                           "the log belongs to another catalog: %s names %s, and this one is %s",
                           path, uuid_text(owner).text, uuid_text(catalog_uuid(catalog)).text);
    }
    if (status == STATUS_USAGE || status == STATUS_CORRUPT) {
        error_hint(error, "use that catalog's varve.yaml, or run `varve catalog rebuild` if it is "
                          "lost; to give up its tables' holds, remove the file");
    }
    buffer_free(&text);
    arena_free(&arena);
    return status;
}
