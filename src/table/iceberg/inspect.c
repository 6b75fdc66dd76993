/* The calls of publish.h that change nothing. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/map.h"
#include "table/iceberg/publish.h"
#include "table/iceberg/published.h"
#include "table/iceberg/snapshot.h"

enum { MAX_VERIFY_ATTEMPTS = 10 };
/* An unfinished hint has no version in its name, so only its age tells that it is abandoned. */
#define ABANDONED_HINT_US US_PER_HOUR

Status iceberg_oldest_revision(Catalog *catalog, const Table *table, int64_t *revision,
                               Error *error) {
    Publication record;
    Status status = catalog_load_publication(catalog, table->id, &record, error);
    *revision = record.oldest_revision;
    return status;
}

Status iceberg_forecast_oldest_revision(Store *store, Catalog *catalog, const Table *table,
                                        bool commits_first, int64_t *revision, Error *error) {
    Published published = published_new(store, catalog, table);
    Status status = published_verify(&published, error);
    *revision = published.record.table_revision + commits_first;
    if (status == STATUS_OK && published.metadata != NULL) {
        json_t *metadata = published.metadata;
        size_t count = metadata_snapshot_count(metadata);
        if (*revision != published.record.revision) {
            json_array_append_new(
                json_object_get(metadata, "snapshots"),
                json_pack("{sI}", "timestamp-ms", (json_int_t)(clock_wall_us() / US_PER_MS)));
        }
        metadata_set_expiry(metadata, &table->definition);
        size_t expired = metadata_count_expired(metadata);
        if (expired < count) {
            *revision = snapshot_revision(metadata_snapshot(metadata, expired));
        }
    }
    published_free(&published);
    return status == STATUS_CORRUPT ? STATUS_OK : status;
}

static Status check_owner(Published *published, const char *name, Error *error) {
    MetadataFolder *folder = &published->folder;
    Status status = folder_read(folder, name, &published->bytes, error);
    if (status == STATUS_OK) {
        status = metadata_parse(folder, name, buffer_slice(&published->bytes), &published->metadata,
                                error);
    }
    if (status != STATUS_OK) {
        return status == STATUS_NOT_FOUND || status == STATUS_CORRUPT ? STATUS_OK : status;
    }
    Uuid owner;
    if (uuid_parse(slice_of_string(member_text(published->metadata, "table-uuid")), &owner) &&
        !uuid_equal(owner, published->table->uuid)) {
        error_set(error, STATUS_USAGE,
                  "%s belongs to another table: its uuid is %s, and that of \"%s\" is %s",
                  folder_locate(folder, name), uuid_text(owner).text,
                  published->table->definition.name, uuid_text(published->table->uuid).text);
        return error_hint(error, "check the storage setting, or put this table's own files back");
    }
    return STATUS_OK;
}

static Status check_storage(Published *published, bool *is_newer, Error *error) {
    MetadataFolder *folder = &published->folder;
    NewestVersions newest;
    /* In this order, since a version is claimed before its file is written. */
    if (folder_find_newest(folder, &newest, error) != STATUS_OK ||
        catalog_load_publication(published->catalog, published->table->id, &published->record,
                                 error) != STATUS_OK) {
        return error->status;
    }
    const char *name = folder_version_name(folder, newest.of_metadata);
    if (newest.of_metadata > 0 && check_owner(published, name, error) != STATUS_OK) {
        return error->status;
    }
    *is_newer = newest.of_metadata > published->record.claimed_version;
    if (*is_newer) {
        error_set(error, STATUS_USAGE,
                  "the storage is newer than the catalog: it has %s, and the catalog knows of "
                  "versions up to %" PRId64,
                  folder_locate(folder, name), published->record.claimed_version);
        return error_hint(
            error, "if the catalog is an old copy, move it away and run \"varve catalog rebuild\"");
    }
    return STATUS_OK;
}

Status iceberg_check_storage(Store *store, Catalog *catalog, const Table *table, Error *error) {
    Published published = published_new(store, catalog, table);
    Status status = check_storage(&published, &(bool){false}, error);
    published_free(&published);
    return status;
}

Status iceberg_check_not_newer(Store *store, Catalog *catalog, const Table *table, Error *error) {
    Published published = published_new(store, catalog, table);
    bool is_newer = false;
    Status status = check_storage(&published, &is_newer, error);
    published_free(&published);
    return is_newer || status != STATUS_USAGE ? status : STATUS_OK;
}

typedef struct {
    Published published;
    Map referenced; /* names */
    StoreVisitor visit;
    void *context;
} Sweep;

static void note_referenced(Sweep *sweep, const char *path) {
    map_put(&sweep->referenced, slice_of_string(folder_name_in(path)), sweep);
}

static void note_members(Sweep *sweep, const json_t *objects, const char *key) {
    for (size_t i = 0; i < json_array_size(objects); i++) {
        note_referenced(sweep, member_text(json_array_get(objects, i), key));
    }
}

/* An older snapshot's files are the next one's, and those that the next one replaced. */
static Status find_referenced(Sweep *sweep, Error *error) {
    MetadataFolder *folder = &sweep->published.folder;
    const json_t *metadata = sweep->published.metadata;
    const json_t *current = metadata_current_snapshot(metadata);
    note_referenced(sweep, folder_version_name(folder, sweep->published.record.version));
    note_members(sweep, json_object_get(metadata, "metadata-log"), "metadata-file");
    note_referenced(sweep, snapshot_list_name(current));
    note_referenced(sweep, snapshot_state_name(current));
    SnapshotFiles files;
    Status status = snapshot_read(folder, current, &files, error);
    for (size_t i = 0; i < files.manifests.count; i++) {
        note_referenced(sweep, files.manifests.items[i].name);
    }
    note_members(sweep, json_object_get(files.state, "reject_lists"), "file");
    json_decref(files.state);
    for (size_t i = 1; i < metadata_snapshot_count(metadata) && status == STATUS_OK; i++) {
        json_t *state = NULL;
        status = folder_get_json(folder, snapshot_state_name(metadata_snapshot(metadata, i)),
                                 &state, error);
        const json_t *replaced = json_object_get(state, "replaced");
        for (size_t j = 0; j < json_array_size(replaced); j++) {
            note_referenced(sweep, json_string_value(json_array_get(replaced, j)));
        }
        json_decref(state);
    }
    return status;
}

static Status visit_if_unreferenced(void *context, const StoreEntry *entry, Error *error) {
    Sweep *sweep = context;
    const char *name = entry->path + strlen(sweep->published.folder.path) + 1;
    if (strchr(name, '/') != NULL) {
        return STATUS_OK;
    }
    int64_t version = name_version(name);
    bool is_dead = version > 0 && version <= sweep->published.record.version &&
                   map_get(&sweep->referenced, slice_of_string(name)) == NULL;
    bool is_abandoned_hint = strncmp(name, VERSION_HINT_NAME, strlen(VERSION_HINT_NAME)) == 0 &&
                             strcmp(strrchr(name, '.'), ".tmp") == 0 &&
                             clock_wall_us() - entry->modified_us > ABANDONED_HINT_US;
    return is_dead || is_abandoned_hint ? sweep->visit(sweep->context, entry, error) : STATUS_OK;
}

Status iceberg_list_unreferenced(Store *store, Catalog *catalog, const Table *table,
                                 StoreVisitor visit, void *context, Error *error) {
    Sweep sweep = {
        .published = published_new(store, catalog, table), .visit = visit, .context = context};
    Status status = published_load(&sweep.published, error);
    if (sweep.published.metadata != NULL) {
        status = find_referenced(&sweep, error);
    }
    if (status == STATUS_CORRUPT) {
        status = STATUS_OK;
    } else if (status == STATUS_OK && sweep.published.metadata != NULL) {
        status =
            store_list(store, sweep.published.folder.path, visit_if_unreferenced, &sweep, error);
    }
    map_free(&sweep.referenced);
    published_free(&sweep.published);
    return status;
}

/* The catalog can say what was live at the published revision only while it is still at it. */
static Status verify_day(Published *published, const DayManifest *manifest, Buffer *bytes,
                         Error *error) {
    const Publication *record = &published->record;
    Slice listed;
    Status status =
        day_manifest_read_parts(&published->folder, manifest->name, bytes, &listed, error);
    if (status != STATUS_OK || record->revision != record->table_revision) {
        return status;
    }
    Arena arena = {0};
    DayImage image;
    status = catalog_load_day_image(published->catalog, published->table->id, record->revision,
                                    manifest->day, &arena, &image, error);
    if (status == STATUS_OK && !slice_is(listed, image.json)) {
        status =
            folder_blame(&published->folder, manifest->name, "at odds with the catalog", error);
    }
    arena_free(&arena);
    return status;
}

static Status verify_snapshot(Published *published, Error *error) {
    Buffer bytes = {0};
    SnapshotFiles files;
    Status status = snapshot_read(&published->folder,
                                  metadata_current_snapshot(published->metadata), &files, error);
    for (size_t i = 0; i < files.manifests.count && status == STATUS_OK; i++) {
        status = verify_day(published, &files.manifests.items[i], &bytes, error);
    }
    const json_t *lists = json_object_get(files.state, "reject_lists");
    for (size_t i = 0; i < json_array_size(lists) && status == STATUS_OK; i++) {
        status = folder_get(&published->folder, member_text(json_array_get(lists, i), "file"),
                            &bytes, error);
    }
    json_decref(files.state);
    buffer_free(&bytes);
    return status;
}

Status published_verify(Published *published, Error *error) {
    for (int attempts = 1;; attempts++) {
        Status status = published_load(published, error);
        if (published->metadata != NULL) {
            status = verify_snapshot(published, error);
        }
        if (status != STATUS_CORRUPT || attempts == MAX_VERIFY_ATTEMPTS ||
            !published_has_moved_on(published)) {
            return status;
        }
    }
}

/* A hint that is behind is no fault: it is replaced just after the catalog's record. */
static Status verify_hint(Published *published, Error *error) {
    MetadataFolder *folder = &published->folder;
    Buffer *text = &published->bytes;
    Status status = folder_read(folder, VERSION_HINT_NAME, text, error);
    if (status == STATUS_NOT_FOUND &&
        json_array_size(json_object_get(published->metadata, "metadata-log")) == 0) {
        return STATUS_OK;
    }
    if (status == STATUS_NOT_FOUND) {
        return folder_blame(folder, VERSION_HINT_NAME, "missing", error);
    }
    if (status == STATUS_OK &&
        (text->size == 0 || strspn(buffer_string(text), "0123456789") != text->size)) {
        return folder_blame(folder, VERSION_HINT_NAME, "damaged", error);
    }
    return status;
}

Status iceberg_verify(Store *store, Catalog *catalog, const Table *table, Error *error) {
    Published published = published_new(store, catalog, table);
    Status status = published_verify(&published, error);
    if (status == STATUS_OK && published.metadata != NULL) {
        status = verify_hint(&published, error);
    }
    published_free(&published);
    return status == STATUS_CORRUPT
               ? error_hint(error, "\"varve vacuum partitions\" publishes the table again")
               : status;
}

Status iceberg_load_metadata(Store *store, Catalog *catalog, const Table *table, Arena *arena,
                             IcebergMetadata *metadata, Error *error) {
    Published published = published_new(store, catalog, table);
    MetadataFolder *folder = &published.folder;
    Status status = published_load(&published, error);
    if (status == STATUS_CORRUPT) {
        status = error->status = STATUS_UNAVAILABLE;
    } else if (status == STATUS_OK && published.metadata == NULL) {
        status = error_set(error, STATUS_UNAVAILABLE, "table \"%s\" is not published yet",
                           table->definition.name);
    } else if (status == STATUS_OK) {
        metadata->location = arena_string(
            arena, folder_locate(folder, folder_version_name(folder, published.record.version)));
        metadata->json =
            slice_of(arena_copy(arena, buffer_slice(&published.bytes)), published.bytes.size);
    }
    published_free(&published);
    return status;
}
