#include "table/iceberg/publish.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/checksum.h"
#include "base/clock.h"
#include "base/fault.h"
#include "base/logging.h"
#include "table/iceberg/published.h"
#include "table/iceberg/snapshot.h"

#define LEASE_US (30 * US_PER_SECOND)
#define LEASE_POLL_US (10 * US_PER_MS)
#define LONGEST_WAIT_US (2 * LEASE_US)

typedef struct {
    Published published;
    int64_t wanted_revision; /* the catalog's when the call began, or -1 before that is known */
    int64_t spoilt_version;  /* one that must not be built on, or 0 */
    Error fault;             /* why the current version cannot be built on */
    bool is_hint_right;
    Lease lease;
} Publisher;

static Status pass(const char *point, const Publisher *publisher, Error *error) {
    return fault_check(point, publisher->published.table->definition.name, error);
}

static Status keep_lease(void *context, Error *error) {
    Publisher *publisher = context;
    return catalog_keep_lease(publisher->published.catalog, &publisher->lease, error);
}

/* Listing the folder is left for when its newest file may not be the catalog's. */
static Status check_storage_if_in_doubt(Publisher *publisher, Error *error) {
    Published *published = &publisher->published;
    MetadataFolder *folder = &published->folder;
    if (published->metadata != NULL && publisher->is_hint_right) {
        Buffer bytes = {0};
        Status status =
            folder_read(folder, folder_version_name(folder, published->record.claimed_version + 1),
                        &bytes, error);
        buffer_free(&bytes);
        if (status != STATUS_OK) {
            return status == STATUS_NOT_FOUND ? STATUS_OK : status;
        }
    }
    return iceberg_check_storage(folder->store, published->catalog, published->table, error);
}

/* Leaves `published.metadata` NULL if there is nothing to build on. */
static Status look(Publisher *publisher, Error *error) {
    Published *published = &publisher->published;
    Status status = published_load(published, error);
    if (status == STATUS_CORRUPT) {
        publisher->fault = *error;
    } else if (status != STATUS_OK) {
        return status;
    }
    if (published->record.version == publisher->spoilt_version) {
        json_decref(published->metadata);
        published->metadata = NULL;
    }
    if (publisher->wanted_revision < 0) {
        publisher->wanted_revision = published->record.table_revision;
    }
    if (published_hint_is(published, published->record.version, &publisher->is_hint_right, error) !=
        STATUS_OK) {
        return error->status;
    }
    return check_storage_if_in_doubt(publisher, error);
}

/* A version that was claimed and not recorded may have left files, which only a later one makes
 * safe to delete. */
static bool needs_version(const Publisher *publisher) {
    const Published *published = &publisher->published;
    return published->metadata == NULL || published->record.revision < publisher->wanted_revision ||
           published->record.claimed_version != published->record.version ||
           metadata_count_expired(published->metadata) > 0;
}

/* Whoever writes the hint looks at the catalog again afterwards, so even a stalled writer leaves
 * it right. */
static Status write_hint(Publisher *publisher, Error *error) {
    Published *published = &publisher->published;
    MetadataFolder *folder = &published->folder;
    for (int64_t written = 0;;) {
        Publication now;
        if (catalog_load_publication(published->catalog, published->table->id, &now, error) !=
            STATUS_OK) {
            return error->status;
        }
        if (now.version == written) {
            return pass("publish.hint", publisher, error);
        }
        written = now.version;
        if (store_replace(folder->store, folder_path(folder, VERSION_HINT_NAME),
                          slice_of_string(arena_format(&folder->arena, "%" PRId64, written)),
                          error) != STATUS_OK) {
            return error->status;
        }
    }
}

/* What cannot be deleted now is left to the vacuum. */
static void delete_expired(MetadataFolder *folder, json_t *dead_files,
                           const json_t *successor_states) {
    Error failure;
    for (size_t i = 0; i < json_array_size(successor_states); i++) {
        json_t *state = NULL;
        if (folder_get_json(folder, json_string_value(json_array_get(successor_states, i)), &state,
                            &failure) == STATUS_OK) {
            json_array_extend(dead_files, json_object_get(state, "replaced"));
        }
        json_decref(state);
    }
    const char **paths =
        (const char **)arena_zeroed(&folder->arena, json_array_size(dead_files), sizeof *paths);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(dead_files); i++) {
        const char *name = folder_name_in(json_string_value(json_array_get(dead_files, i)));
        if (name_version(name) != 0) {
            paths[count++] = folder_path(folder, name);
        }
    }
    if (store_delete_many(folder->store, paths, count, NULL, &failure) != STATUS_OK) {
        logging_write(LOG_LEVEL_INFO, "iceberg", "left to the vacuum: %s", failure.message);
    }
}

static Status commit_metadata(Publisher *publisher, int64_t version, PositionList positions,
                              Error *error) {
    Published *published = &publisher->published;
    MetadataFolder *folder = &published->folder;
    char *text = memory_checked(json_dumps(published->metadata, JSON_COMPACT));
    Publication record = {
        .claimed_version = version,
        .version = version,
        .checksum = checksum_xxh3(slice_of_string(text)),
        .revision = snapshot_revision(metadata_current_snapshot(published->metadata)),
        .oldest_revision = snapshot_revision(metadata_snapshot(published->metadata, 0))};
    bool is_done =
        pass("publish.files", publisher, error) == STATUS_OK &&
        keep_lease(publisher, error) == STATUS_OK &&
        store_put(folder->store, folder_path(folder, folder_version_name(folder, version)),
                  slice_of_string(text), error) == STATUS_OK &&
        pass("publish.metadata", publisher, error) == STATUS_OK &&
        catalog_record_publication(published->catalog, published->table->id, &publisher->lease,
                                   &record, positions, error) == STATUS_OK &&
        pass("publish.recorded", publisher, error) == STATUS_OK &&
        write_hint(publisher, error) == STATUS_OK;
    free(text);
    return is_done ? STATUS_OK : error->status;
}

static Status start_afresh(Publisher *publisher, Error *error) {
    Published *published = &publisher->published;
    published->metadata = metadata_new(published->table->uuid, published->folder.location);
    if (published->metadata == NULL) {
        error_set(error, STATUS_USAGE, "the storage's path is not UTF-8, which Iceberg requires");
        return error_hint(error, "rename the directory");
    }
    if (published->record.version != 0) {
        logging_write(LOG_LEVEL_WARNING, "iceberg",
                      "table \"%s\" is published again, without its earlier snapshots: %s",
                      published->table->definition.name, publisher->fault.message);
    }
    return STATUS_OK;
}

static Status write_version(Publisher *publisher, Error *error) {
    Published *published = &publisher->published;
    const Publication *record = &published->record;
    bool is_fresh = published->metadata == NULL;
    SnapshotJob job = {.folder = &published->folder,
                       .catalog = published->catalog,
                       .table_id = published->table->id,
                       .keep_alive = keep_lease,
                       .context = publisher};
    if ((is_fresh && start_afresh(publisher, error) != STATUS_OK) ||
        catalog_claim_version(job.catalog, job.table_id, &publisher->lease, &job.version, error) !=
            STATUS_OK ||
        pass("publish.claimed", publisher, error) != STATUS_OK) {
        return error->status;
    }
    metadata_advance(published->metadata, job.folder, is_fresh ? 0 : record->version);
    PositionList positions = {0};
    if ((is_fresh || record->revision != record->table_revision) &&
        snapshot_write(&job, published->metadata, &positions, error) != STATUS_OK) {
        return error->status;
    }
    json_t *dead_files = json_array();
    json_t *successor_states = json_array();
    metadata_expire(published->metadata, dead_files, successor_states);
    Status status = commit_metadata(publisher, job.version, positions, error);
    if (status == STATUS_OK) {
        delete_expired(job.folder, dead_files, successor_states);
    }
    json_decref(dead_files);
    json_decref(successor_states);
    return status;
}

/* STATUS_CONFLICT if it is worth looking again. */
static Status attempt(Publisher *publisher, Error *error) {
    Published *published = &publisher->published;
    if (look(publisher, error) != STATUS_OK) {
        return error->status;
    }
    if (!needs_version(publisher)) {
        return publisher->is_hint_right ? STATUS_OK : write_hint(publisher, error);
    }
    const char *name = arena_format(&published->folder.arena, ICEBERG_LEASE "/%s",
                                    uuid_text(published->table->uuid).text);
    if (catalog_take_lease(published->catalog, name, LEASE_US, &publisher->lease, error) !=
        STATUS_OK) {
        return error->status;
    }
    bool has_base = published->metadata != NULL;
    Status status = published_has_moved_on(published) ? look(publisher, error) : STATUS_OK;
    if (status == STATUS_OK) {
        status = needs_version(publisher) ? write_version(publisher, error)
                                          : write_hint(publisher, error);
    }
    if (status == STATUS_CORRUPT && has_base) {
        publisher->fault = *error;
        publisher->spoilt_version = published->record.version;
        status = error->status = STATUS_CONFLICT;
    }
    catalog_release_lease_or_warn(published->catalog, &publisher->lease, "iceberg");
    return status;
}

static Status publish(Publisher *publisher, Error *error) {
    Status status = STATUS_OK;
    /* Counted rather than timed, so that the time for which this process was stopped is not. */
    for (int64_t waited_us = 0, pause_us = LEASE_POLL_US;;
         pause_us = MIN_OF(2 * pause_us, US_PER_SECOND / 4)) {
        status = attempt(publisher, error);
        if (status != STATUS_CONFLICT || waited_us >= LONGEST_WAIT_US) {
            break;
        }
        clock_sleep_us(pause_us);
        waited_us += pause_us;
    }
    const char *name = publisher->published.table->definition.name;
    published_free(&publisher->published);
    return status == STATUS_OK
               ? status
               : error_prefix(error, "cannot publish table \"%s\" as Iceberg", name);
}

Status iceberg_publish(Store *store, Catalog *catalog, const Table *table, Error *error) {
    return publish(
        &(Publisher){.published = published_new(store, catalog, table), .wanted_revision = -1},
        error);
}

Status iceberg_mend(Store *store, Catalog *catalog, const Table *table, Error *error) {
    Publisher publisher = {.published = published_new(store, catalog, table),
                           .wanted_revision = -1};
    if (published_verify(&publisher.published, &publisher.fault) == STATUS_CORRUPT) {
        publisher.spoilt_version = publisher.published.record.version;
    }
    return publish(&publisher, error);
}
