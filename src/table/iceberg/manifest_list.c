#include "table/iceberg/manifest_list.h"

#include <inttypes.h>

#include "table/iceberg/avro.h"
#include "table/iceberg/avro_schemas.h"

// clang-format off
static const char list_schema[] = AVRO_RECORD("manifest_file",
    AVRO_FIELD(500, "manifest_path", AVRO_STRING) ","
    AVRO_FIELD(501, "manifest_length", AVRO_LONG) ","
    AVRO_FIELD(502, "partition_spec_id", AVRO_INT) ","
    AVRO_FIELD(517, "content", AVRO_INT) ","
    AVRO_FIELD(515, "sequence_number", AVRO_LONG) ","
    AVRO_FIELD(516, "min_sequence_number", AVRO_LONG) ","
    AVRO_FIELD(503, "added_snapshot_id", AVRO_LONG) ","
    AVRO_FIELD(504, "added_files_count", AVRO_INT) ","
    AVRO_FIELD(505, "existing_files_count", AVRO_INT) ","
    AVRO_FIELD(506, "deleted_files_count", AVRO_INT) ","
    AVRO_FIELD(512, "added_rows_count", AVRO_LONG) ","
    AVRO_FIELD(513, "existing_rows_count", AVRO_LONG) ","
    AVRO_FIELD(514, "deleted_rows_count", AVRO_LONG) ","
    AVRO_OPTIONAL(507, "partitions", AVRO_ARRAY(508, AVRO_RECORD("r508",
        AVRO_FIELD(509, "contains_null", AVRO_BOOLEAN) ","
        AVRO_OPTIONAL(518, "contains_nan", AVRO_BOOLEAN) ","
        AVRO_OPTIONAL(510, "lower_bound", AVRO_BYTES) ","
        AVRO_OPTIONAL(511, "upper_bound", AVRO_BYTES)))) ","
    AVRO_OPTIONAL(519, "key_metadata", AVRO_BYTES));
// clang-format on

static const EntryStatus count_order[] = {ENTRY_ADDED, ENTRY_EXISTING, ENTRY_DELETED};

/* `partitions` and `key_metadata`, which always take the same room. */
enum { TAIL_BYTES_BEFORE_DAY = 7, TAIL_BYTES_AFTER_DAY = 8 };

static void append_tail(Buffer *out, int32_t day) {
    avro_append_presence(out, true);
    avro_append_long(out, 1);
    buffer_append_byte(out, false);
    avro_append_presence(out, true);
    buffer_append_byte(out, false);
    for (int bound = 0; bound < 2; bound++) {
        avro_append_presence(out, true);
        avro_append_bytes(out, slice_of(&day, sizeof day));
    }
    avro_append_long(out, 0);
    avro_append_presence(out, false);
}

static void append_manifest(Buffer *out, MetadataFolder *folder, const DayManifest *manifest) {
    avro_append_bytes(out, slice_of_string(folder_locate(folder, manifest->name)));
    avro_append_long(out, manifest->size_bytes);
    avro_append_long(out, 0); /* the one partition spec */
    avro_append_long(out, 0); /* data, not deletes */
    avro_append_long(out, manifest->sequence_number);
    avro_append_long(out, manifest->min_sequence_number);
    avro_append_long(out, manifest->snapshot_id);
    for (size_t i = 0; i < COUNT_OF(count_order); i++) {
        avro_append_long(out, manifest->file_counts[count_order[i]]);
    }
    for (size_t i = 0; i < COUNT_OF(count_order); i++) {
        avro_append_long(out, manifest->row_counts[count_order[i]]);
    }
    append_tail(out, (int32_t)manifest->day);
}

static void take_manifest(ByteCursor *in, Arena *arena, DayManifest *manifest) {
    manifest->name = folder_name_in(arena_copy(arena, avro_take_bytes(in)));
    manifest->size_bytes = avro_take_long(in);
    avro_take_long(in);
    avro_take_long(in);
    manifest->sequence_number = avro_take_long(in);
    manifest->min_sequence_number = avro_take_long(in);
    manifest->snapshot_id = avro_take_long(in);
    for (size_t i = 0; i < COUNT_OF(count_order); i++) {
        manifest->file_counts[count_order[i]] = avro_take_long(in);
    }
    for (size_t i = 0; i < COUNT_OF(count_order); i++) {
        manifest->row_counts[count_order[i]] = avro_take_long(in);
    }
    bytes_take(in, TAIL_BYTES_BEFORE_DAY);
    manifest->day = (int32_t)bytes_take_fixed(in, sizeof(int32_t));
    bytes_take(in, TAIL_BYTES_AFTER_DAY);
}

Status manifest_list_write(MetadataFolder *folder, SnapshotIdentity snapshot, ManifestList list,
                           const char **name, Error *error) {
    Arena *arena = &folder->arena;
    AvroProperty properties[] = {
        {"avro.schema", list_schema},
        {"format-version", "2"},
        {"snapshot-id", arena_format(arena, "%" PRId64, snapshot.id)},
        {"parent-snapshot-id",
         snapshot.parent_id == 0 ? "null" : arena_format(arena, "%" PRId64, snapshot.parent_id)},
        {"sequence-number", arena_format(arena, "%" PRId64, snapshot.sequence_number)},
    };
    Buffer records = {0};
    Buffer file = {0};
    for (size_t i = 0; i < list.count; i++) {
        append_manifest(&records, folder, &list.items[i]);
    }
    avro_append_file(&file, properties, COUNT_OF(properties), (int64_t)list.count,
                     buffer_slice(&records));
    Status status = folder_put(folder, snapshot.sequence_number, "snapshot", "avro",
                               buffer_slice(&file), name, error);
    buffer_free(&records);
    buffer_free(&file);
    return status;
}

Status manifest_list_read(MetadataFolder *folder, const char *name, ManifestList *list,
                          Error *error) {
    Buffer bytes = {0};
    Status status = folder_get(folder, name, &bytes, error);
    if (status == STATUS_OK) {
        AvroFile file = avro_open_file(buffer_slice(&bytes), NULL);
        list->count = (size_t)file.count;
        list->items = arena_zeroed(&folder->arena, list->count + 1, sizeof *list->items);
        for (size_t i = 0; i < list->count; i++) {
            take_manifest(&file.records, &folder->arena, &list->items[i]);
        }
        if (file.records.failed || file.records.rest.size > 0) {
            status = folder_blame(folder, name, "damaged", error);
        }
    }
    buffer_free(&bytes);
    return status;
}
