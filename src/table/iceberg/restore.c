#include "table/iceberg/restore.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/checksum.h"
#include "base/logging.h"
#include "base/map.h"
#include "table/iceberg/snapshot.h"

typedef struct {
    const char *project;
    const char *name;
    bool has_data;
} TableFolder;

typedef struct {
    Arena arena;
    Map folders; /* by path */
} Survey;

static Status note_folder(void *context, const StoreEntry *entry, Error *error) {
    (void)error;
    Survey *survey = context;
    const char *name = strchr(entry->path, '/');
    const char *rest = name == NULL ? NULL : strchr(name + 1, '/');
    bool is_data = rest != NULL && strncmp(rest, "/data/", strlen("/data/")) == 0;
    bool is_metadata = rest != NULL && strncmp(rest, "/metadata/", strlen("/metadata/")) == 0;
    if (*entry->path == '_' || !(is_data || is_metadata)) {
        return STATUS_OK;
    }
    Slice path = slice_of(entry->path, (size_t)(rest - entry->path));
    TableFolder *folder = map_get(&survey->folders, path);
    if (folder == NULL) {
        folder = arena_zeroed(&survey->arena, 1, sizeof *folder);
        folder->project =
            arena_copy(&survey->arena, slice_of(entry->path, (size_t)(name - entry->path)));
        folder->name = arena_copy(&survey->arena, slice_of(name + 1, (size_t)(rest - name - 1)));
        map_put(&survey->folders, path, folder);
    }
    folder->has_data |= is_data;
    return STATUS_OK;
}

typedef struct {
    Catalog *catalog;
    const TableFolder *place;
    MetadataFolder folder;
    Buffer bytes;
    json_t *metadata;
    SnapshotFiles current;
    Map seen_manifests;
    int64_t table_id;
} Restoration;

static Status restore_parts(Restoration *job, ManifestList manifests, int64_t retired_in,
                            Error *error) {
    Status status = STATUS_OK;
    for (size_t i = 0; i < manifests.count && status == STATUS_OK; i++) {
        const char *name = manifests.items[i].name;
        if (map_get(&job->seen_manifests, slice_of_string(name)) != NULL) {
            continue;
        }
        map_put(&job->seen_manifests, slice_of_string(name), job);
        Slice text;
        status = day_manifest_read_parts(&job->folder, name, &job->bytes, &text, error);
        if (status == STATUS_OK) {
            json_t *rows = json_loadb((const char *)text.data, text.size, 0, NULL);
            status = catalog_restore_parts(job->catalog, job->table_id, rows, retired_in, error);
            json_decref(rows);
        }
    }
    return status;
}

/* So that the vacuum leaves them for as long as their snapshots are kept. The table is whole
 * without them, so damage here is passed over. */
static Status restore_retired_parts(Restoration *job, Error *error) {
    for (size_t next = metadata_snapshot_count(job->metadata) - 1; next > 0; next--) {
        ManifestList manifests;
        Status status = manifest_list_read(
            &job->folder, snapshot_list_name(metadata_snapshot(job->metadata, next - 1)),
            &manifests, error);
        if (status == STATUS_OK) {
            status = restore_parts(
                job, manifests, snapshot_revision(metadata_snapshot(job->metadata, next)), error);
        }
        if (status != STATUS_OK && status != STATUS_CORRUPT) {
            return status;
        }
    }
    return STATUS_OK;
}

static Status restore_reject_files(Restoration *job, Error *error) {
    const json_t *lists = json_object_get(job->current.state, "reject_lists");
    Status status = STATUS_OK;
    for (size_t i = 0; i < json_array_size(lists) && status == STATUS_OK; i++) {
        json_t *rows = NULL;
        status = folder_get_json(&job->folder, member_text(json_array_get(lists, i), "file"), &rows,
                                 error);
        if (status == STATUS_OK) {
            status = catalog_restore_reject_files(job->catalog, job->table_id, rows, error);
        }
        json_decref(rows);
    }
    return status;
}

/* The metadata file's own checksum went with the catalog, but the state file's is in its name. */
static Status check_state(Restoration *job, const char *name, const json_t *image, Error *error) {
    const json_t *row = json_array_get(json_object_get(image, "table"), 0);
    if (strcmp(member_text(row, "uuid"), member_text(job->metadata, "table-uuid")) != 0 ||
        member_integer(row, "revision") !=
            snapshot_revision(metadata_current_snapshot(job->metadata))) {
        return folder_blame(&job->folder, name, "damaged", error);
    }
    if (strcmp(member_text(row, "project"), job->place->project) != 0 ||
        strcmp(member_text(row, "name"), job->place->name) != 0) {
        error_set(error, STATUS_INVALID, "its metadata is that of %s/%s",
                  member_text(row, "project"), member_text(row, "name"));
        return error_hint(error, "give the folder its old name, or move it out of the storage");
    }
    return STATUS_OK;
}

static Status restore_version(Restoration *job, Publication *publication, Error *error) {
    MetadataFolder *folder = &job->folder;
    const char *name = folder_version_name(folder, publication->version);
    if (folder_read(folder, name, &job->bytes, error) != STATUS_OK ||
        metadata_parse(folder, name, buffer_slice(&job->bytes), &job->metadata, error) !=
            STATUS_OK ||
        snapshot_read(folder, metadata_current_snapshot(job->metadata), &job->current, error) !=
            STATUS_OK) {
        return error->status;
    }
    publication->checksum = checksum_xxh3(buffer_slice(&job->bytes));
    publication->revision = snapshot_revision(metadata_current_snapshot(job->metadata));
    publication->oldest_revision = snapshot_revision(metadata_snapshot(job->metadata, 0));
    const json_t *image = json_object_get(job->current.state, "catalog");
    if (check_state(job, name, image, error) != STATUS_OK ||
        catalog_restore_table(job->catalog, image, publication, &job->table_id, error) !=
            STATUS_OK ||
        restore_reject_files(job, error) != STATUS_OK ||
        restore_parts(job, job->current.manifests, 0, error) != STATUS_OK) {
        return error->status;
    }
    return restore_retired_parts(job, error);
}

static Status restore_table(Restoration *job, Error *error) {
    MetadataFolder *folder = &job->folder;
    NewestVersions newest;
    if (folder_find_newest(folder, &newest, error) != STATUS_OK) {
        return error->status;
    }
    if (newest.of_metadata == 0 && !job->place->has_data) {
        logging_write(LOG_LEVEL_WARNING, "catalog",
                      "%s is left out: it has no parts, and was never published whole",
                      folder->location);
        return STATUS_OK;
    }
    if (newest.of_metadata == 0) {
        error_set(error, STATUS_NOT_FOUND, "it has parts, but no metadata file");
        return error_hint(
            error, "bring back its metadata folder, or move the table's folder out of the storage");
    }
    Status status = folder_read(folder, VERSION_HINT_NAME, &job->bytes, error);
    if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        return status;
    }
    int64_t hinted = strtoll(buffer_string(&job->bytes), NULL, 10);
    if (hinted > newest.of_metadata) {
        logging_write(LOG_LEVEL_WARNING, "catalog",
                      "%s is missing, so the table goes back to version %" PRId64
                      "; later records are archived again if the topic still has them",
                      folder_locate(folder, folder_version_name(folder, hinted)),
                      newest.of_metadata);
    }
    status = restore_version(
        job, &(Publication){.claimed_version = newest.of_any_file, .version = newest.of_metadata},
        error);
    if (status == STATUS_CORRUPT) {
        error_hint(error,
                   "bring the file back, or move %s away to rebuild from the version before it",
                   folder_version_name(folder, newest.of_metadata));
    }
    return status;
}

Status iceberg_restore_tables(Store *store, Catalog *catalog, Error *error) {
    Survey survey = {0};
    Status status = store_list(store, "", note_folder, &survey, error);
    size_t cursor = 0;
    for (const TableFolder *place = NULL;
         status == STATUS_OK && (place = map_next(&survey.folders, &cursor)) != NULL;) {
        Restoration job = {.catalog = catalog,
                           .place = place,
                           .folder = folder_of(store, place->project, place->name)};
        status = restore_table(&job, error);
        if (status != STATUS_OK) {
            error_prefix(error, "the table at %s", job.folder.location);
        }
        map_free(&job.seen_manifests);
        json_decref(job.current.state);
        json_decref(job.metadata);
        buffer_free(&job.bytes);
        arena_free(&job.folder.arena);
    }
    map_free(&survey.folders);
    arena_free(&survey.arena);
    return status;
}
