#include "table/iceberg/published.h"

#include <inttypes.h>

#include "base/checksum.h"

Published published_new(Store *store, Catalog *catalog, const Table *table) {
    return (Published){.catalog = catalog,
                       .table = table,
                       .folder =
                           folder_of(store, table->definition.project, table->definition.name)};
}

void published_free(Published *published) {
    json_decref(published->metadata);
    buffer_free(&published->bytes);
    arena_free(&published->folder.arena);
}

static Status read_metadata(Published *published, Error *error) {
    MetadataFolder *folder = &published->folder;
    const char *name = folder_version_name(folder, published->record.version);
    Status status = folder_read(folder, name, &published->bytes, error);
    if (status != STATUS_OK) {
        return status == STATUS_NOT_FOUND ? folder_blame(folder, name, "missing", error) : status;
    }
    if (checksum_xxh3(buffer_slice(&published->bytes)) != published->record.checksum) {
        return folder_blame(folder, name, "damaged", error);
    }
    json_t *metadata = NULL;
    if (metadata_parse(folder, name, buffer_slice(&published->bytes), &metadata, error) !=
        STATUS_OK) {
        return error->status;
    }
    if (strcmp(member_text(metadata, "location"), folder->location) != 0) {
        folder_blame(
            folder, name,
            arena_format(&folder->arena, "for a table at %s", member_text(metadata, "location")),
            error);
        json_decref(metadata);
        return error->status;
    }
    published->metadata = metadata;
    return STATUS_OK;
}

Status published_load(Published *published, Error *error) {
    json_decref(published->metadata);
    published->metadata = NULL;
    Status status = STATUS_OK;
    do {
        if (catalog_load_publication(published->catalog, published->table->id, &published->record,
                                     error) != STATUS_OK) {
            return error->status;
        }
        status = published->record.version == 0 ? STATUS_OK : read_metadata(published, error);
    } while (status == STATUS_CORRUPT && published_has_moved_on(published));
    return status;
}

bool published_has_moved_on(const Published *published) {
    Error ignored;
    Publication now;
    return catalog_load_publication(published->catalog, published->table->id, &now, &ignored) ==
               STATUS_OK &&
           (now.version != published->record.version ||
            now.table_revision != published->record.table_revision);
}

Status published_hint_is(Published *published, int64_t version, bool *is_right, Error *error) {
    Buffer text = {0};
    Status status = folder_read(&published->folder, VERSION_HINT_NAME, &text, error);
    *is_right =
        status == STATUS_OK &&
        slice_is(buffer_slice(&text), arena_format(&published->folder.arena, "%" PRId64, version));
    buffer_free(&text);
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}
