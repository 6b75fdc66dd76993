#include "table/iceberg/day_manifest.h"

#include "base/instant.h"
#include "base/map.h"
#include "table/iceberg/data_file.h"

#define PARTS_KEY "varve.parts"

// clang-format off
static const char entry_schema[] = AVRO_RECORD("manifest_entry",
    AVRO_FIELD(0, "status", AVRO_INT) ","
    AVRO_OPTIONAL(1, "snapshot_id", AVRO_LONG) ","
    AVRO_OPTIONAL(3, "sequence_number", AVRO_LONG) ","
    AVRO_OPTIONAL(4, "file_sequence_number", AVRO_LONG) ","
    AVRO_FIELD(2, "data_file", DATA_FILE_SCHEMA));
// clang-format on

/* The numbers are always written out, so that an entry can be copied without its manifest list. */
typedef struct {
    EntryStatus status;
    int64_t snapshot_id;
    int64_t sequence_number;
    DataFile file;
} Entry;

typedef struct {
    ManifestWriter *writer;
    DayManifest manifest;
    Arena arena;
    Buffer old_bytes;
    Map old_entries; /* the live ones, by location */
    Buffer records;
    Buffer scratch;
} Rewrite;

static int64_t take_present_long(ByteCursor *in) {
    avro_take_long(in);
    return avro_take_long(in);
}

static Status read_old_entries(Rewrite *rewrite, const char *name, Error *error) {
    MetadataFolder *folder = rewrite->writer->folder;
    if (folder_get(folder, name, &rewrite->old_bytes, error) != STATUS_OK) {
        return error->status;
    }
    AvroFile file = avro_open_file(buffer_slice(&rewrite->old_bytes), NULL);
    ByteCursor *in = &file.records;
    for (int64_t i = 0; i < file.count && !in->failed; i++) {
        Entry *entry = arena_zeroed(&rewrite->arena, 1, sizeof *entry);
        bool is_live = avro_take_long(in) != ENTRY_DELETED;
        entry->snapshot_id = take_present_long(in);
        entry->sequence_number = take_present_long(in);
        take_present_long(in);
        entry->file = data_file_take(in);
        if (is_live) {
            map_put(&rewrite->old_entries, entry->file.location, entry);
        }
    }
    return in->failed || in->rest.size > 0 ? folder_blame(folder, name, "damaged", error)
                                           : STATUS_OK;
}

static void append_entry(Rewrite *rewrite, const Entry *entry) {
    int64_t numbers[] = {entry->snapshot_id, entry->sequence_number, entry->sequence_number};
    avro_append_long(&rewrite->records, entry->status);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        avro_append_presence(&rewrite->records, true);
        avro_append_long(&rewrite->records, numbers[i]);
    }
    buffer_append_slice(&rewrite->records, entry->file.encoded);

    DayManifest *manifest = &rewrite->manifest;
    manifest->file_counts[entry->status]++;
    manifest->row_counts[entry->status] += entry->file.row_count;
    if (entry->status != ENTRY_DELETED) {
        manifest->min_sequence_number =
            MIN_OF(manifest->min_sequence_number, entry->sequence_number);
    }
    if (entry->status != ENTRY_EXISTING) {
        FileChanges *changes = &rewrite->writer->changes;
        changes->files[entry->status]++;
        changes->rows[entry->status] += entry->file.row_count;
        changes->bytes[entry->status] += entry->file.size_bytes;
    }
}

static Status append_part(Rewrite *rewrite, const Part *part, Error *error) {
    ManifestWriter *writer = rewrite->writer;
    Store *store = writer->folder->store;
    const Entry *old = map_remove(
        &rewrite->old_entries, slice_of_string(data_file_location(store, part, &rewrite->arena)));
    if (old != NULL) {
        append_entry(rewrite, old);
        return STATUS_OK;
    }
    rewrite->scratch.size = 0;
    if (writer->keep_alive(writer->context, error) != STATUS_OK ||
        data_file_append(&rewrite->scratch, store, writer->schema, part, error) != STATUS_OK) {
        return error->status;
    }
    DataFile file = data_file_take(&(ByteCursor){.rest = buffer_slice(&rewrite->scratch)});
    append_entry(rewrite, &(Entry){ENTRY_ADDED, writer->snapshot.id,
                                   writer->snapshot.sequence_number, file});
    return STATUS_OK;
}

static Status put_manifest(Rewrite *rewrite, const char *parts_json, Error *error) {
    const ManifestWriter *writer = rewrite->writer;
    DayManifest *manifest = &rewrite->manifest;
    AvroProperty properties[] = {
        {"avro.schema", entry_schema},
        {"format-version", "2"},
        {"content", "data"},
        {"schema", writer->schema_json},
        {"schema-id", writer->schema_id},
        {"partition-spec", writer->partition_json},
        {"partition-spec-id", "0"},
        {PARTS_KEY, parts_json},
    };
    Buffer *file = &rewrite->scratch;
    file->size = 0;
    avro_append_file(file, properties, COUNT_OF(properties),
                     live_count(manifest->file_counts) + manifest->file_counts[ENTRY_DELETED],
                     buffer_slice(&rewrite->records));
    manifest->size_bytes = (int64_t)file->size;
    return folder_put(writer->folder, manifest->sequence_number,
                      arena_format(&rewrite->arena, "day-%s", day_text(manifest->day).text), "avro",
                      buffer_slice(file), &manifest->name, error);
}

Status day_manifest_write(ManifestWriter *writer, DayImage image, DayManifest *manifest,
                          Error *error) {
    Rewrite rewrite = {.writer = writer,
                       .manifest = {.day = manifest->day,
                                    .snapshot_id = writer->snapshot.id,
                                    .sequence_number = writer->snapshot.sequence_number,
                                    .min_sequence_number = writer->snapshot.sequence_number}};
    Status status =
        manifest->name == NULL ? STATUS_OK : read_old_entries(&rewrite, manifest->name, error);
    for (size_t i = 0; i < image.parts.count && status == STATUS_OK; i++) {
        status = append_part(&rewrite, &image.parts.items[i], error);
    }
    size_t cursor = 0;
    for (const Entry *gone = NULL; (gone = map_next(&rewrite.old_entries, &cursor)) != NULL;) {
        append_entry(&rewrite, &(Entry){ENTRY_DELETED, writer->snapshot.id, gone->sequence_number,
                                        gone->file});
    }
    if (status == STATUS_OK) {
        status = put_manifest(&rewrite, image.json, error);
    }
    *manifest = rewrite.manifest;
    map_free(&rewrite.old_entries);
    buffer_free(&rewrite.old_bytes);
    buffer_free(&rewrite.records);
    buffer_free(&rewrite.scratch);
    arena_free(&rewrite.arena);
    return status;
}

Status day_manifest_read_parts(MetadataFolder *folder, const char *name, Buffer *bytes, Slice *json,
                               Error *error) {
    if (folder_get(folder, name, bytes, error) != STATUS_OK) {
        return error->status;
    }
    *json = avro_open_file(buffer_slice(bytes), PARTS_KEY).property;
    return json->data == NULL ? folder_blame(folder, name, "damaged", error) : STATUS_OK;
}
