#include "table/iceberg/snapshot.h"

#include <inttypes.h>
#include <stdlib.h>

#include "table/catalog/life_cycle.h"

typedef struct {
    const SnapshotJob *job;
    MetadataFolder *folder;
    const json_t *parent;    /* or NULL */
    int64_t parent_revision; /* or -1 */
    SnapshotFiles parent_files;
    TableImage image;
    ManifestWriter writer;
    ManifestList manifests;
    json_t *reject_lists;
    json_t *replaced;
    const char *list_name;
    const char *state_name;
} Draft;

Status snapshot_read(MetadataFolder *folder, const json_t *snapshot, SnapshotFiles *files,
                     Error *error) {
    *files = (SnapshotFiles){0};
    if (folder_get_json(folder, snapshot_state_name(snapshot), &files->state, error) != STATUS_OK) {
        return error->status;
    }
    return manifest_list_read(folder, snapshot_list_name(snapshot), &files->manifests, error);
}

static const char *json_text(const json_t *json, Arena *arena) {
    char *text = memory_checked(json_dumps(json, JSON_COMPACT));
    const char *copy = arena_string(arena, text);
    free(text);
    return copy;
}

static void note_replaced(Draft *draft, const char *name) {
    json_array_append_new(draft->replaced, json_string(name));
}

static int64_t new_snapshot_id(void) {
    uint64_t halves[2];
    memcpy(halves, uuid_random().bytes, sizeof halves);
    return (int64_t)((halves[0] ^ halves[1]) >> 1) | 1;
}

static void prepare_writer(Draft *draft, json_t *metadata) {
    Arena *arena = &draft->folder->arena;
    const json_t *schema = metadata_adopt_definition(metadata, &draft->image);
    draft->writer = (ManifestWriter){
        .folder = draft->folder,
        .snapshot = {new_snapshot_id(), member_integer(draft->parent, "snapshot-id"),
                     draft->job->version},
        .schema = &draft->image.schema,
        .schema_json = json_text(schema, arena),
        .schema_id = arena_format(arena, "%" PRId64, member_integer(schema, "schema-id")),
        .partition_json = json_text(metadata_partition_fields(metadata), arena),
        .keep_alive = draft->job->keep_alive,
        .context = draft->job->context,
    };
}

/* A manifest that only tells of removed files goes with its own snapshot. */
static void carry_over(Draft *draft, const DayManifest *manifest) {
    if (live_count(manifest->file_counts) > 0) {
        draft->manifests.items[draft->manifests.count++] = *manifest;
    } else {
        note_replaced(draft, manifest->name);
    }
}

static Status rewrite_day(Draft *draft, DayManifest manifest, Error *error) {
    Arena arena = {0};
    DayImage image;
    if (manifest.name != NULL) {
        note_replaced(draft, manifest.name);
    }
    Status status =
        catalog_load_day_image(draft->job->catalog, draft->job->table_id, draft->image.revision,
                               manifest.day, &arena, &image, error);
    if (status == STATUS_OK && (image.parts.count > 0 || live_count(manifest.file_counts) > 0)) {
        status = day_manifest_write(&draft->writer, image, &manifest, error);
        draft->manifests.items[draft->manifests.count++] = manifest;
    }
    arena_free(&arena);
    return status;
}

static Status write_manifests(Draft *draft, Error *error) {
    Arena *arena = &draft->folder->arena;
    DayList days;
    if (catalog_load_days_since(draft->job->catalog, draft->job->table_id, draft->parent_revision,
                                arena, &days, error) != STATUS_OK) {
        return error->status;
    }
    ManifestList old = draft->parent_files.manifests;
    draft->manifests.items = arena_zeroed(arena, old.count + days.count + 1, sizeof(DayManifest));
    size_t next_old = 0;
    for (size_t i = 0; i < days.count; i++) {
        while (next_old < old.count && old.items[next_old].day < days.items[i]) {
            carry_over(draft, &old.items[next_old++]);
        }
        bool is_known = next_old < old.count && old.items[next_old].day == days.items[i];
        if (rewrite_day(draft,
                        is_known ? old.items[next_old++] : (DayManifest){.day = days.items[i]},
                        error) != STATUS_OK) {
            return error->status;
        }
    }
    while (next_old < old.count) {
        carry_over(draft, &old.items[next_old++]);
    }
    return manifest_list_write(draft->folder, draft->writer.snapshot, draft->manifests,
                               &draft->list_name, error);
}

/* Moves past the parent's lists before `number`, keeping those that the image left out. */
static json_t *pass_old_lists(Draft *draft, size_t *position, int64_t number) {
    const json_t *old_lists = json_object_get(draft->parent_files.state, "reject_lists");
    json_t *old = NULL;
    for (; (old = json_array_get(old_lists, *position)) != NULL &&
           member_integer(old, "number") < number;
         ++*position) {
        if (member_integer(old, "number") < draft->image.first_reject_list) {
            json_array_append(draft->reject_lists, old);
        } else {
            note_replaced(draft, member_text(old, "file"));
        }
    }
    return old;
}

static Status write_reject_lists(Draft *draft, Error *error) {
    size_t position = 0;
    for (size_t i = 0; i < draft->image.reject_list_count; i++) {
        const RejectListImage *list = &draft->image.reject_lists[i];
        const char *name = member_text(pass_old_lists(draft, &position, list->number), "file");
        if (name_has_checksum_of(name, list->json)) {
            position++;
        } else if (folder_put(draft->folder, draft->job->version, "rejects", "json", list->json,
                              &name, error) != STATUS_OK) {
            return error->status;
        }
        json_array_append_new(
            draft->reject_lists,
            json_pack("{sI ss}", "number", (json_int_t)list->number, "file", name));
    }
    pass_old_lists(draft, &position, INT64_MAX);
    return STATUS_OK;
}

static Status write_state(Draft *draft, Error *error) {
    Arena *arena = &draft->folder->arena;
    Buffer text = {0};
    buffer_append_format(&text, "{\"reject_lists\":%s,\n\"replaced\":%s,\n\"catalog\":",
                         json_text(draft->reject_lists, arena), json_text(draft->replaced, arena));
    buffer_append_slice(&text, draft->image.json);
    buffer_append_string(&text, "}\n");
    Status status = folder_put(draft->folder, draft->job->version, "state", "json",
                               buffer_slice(&text), &draft->state_name, error);
    buffer_free(&text);
    return status;
}

/* Of the topic's latest incarnation. The state file has them all. */
static json_t *offsets_text(const TableImage *image, Arena *arena) {
    PositionList positions = image->positions;
    json_t *offsets = json_object();
    for (size_t i = 0; i < positions.count; i++) {
        const Position *position = &positions.items[i];
        if (uuid_equal(position->incarnation, positions.items[positions.count - 1].incarnation)) {
            json_object_set_new(offsets, arena_format(arena, "%d", position->partition),
                                json_integer(position->next_offset));
        }
    }
    json_t *text = json_string(json_text(offsets, arena));
    json_decref(offsets);
    return text;
}

static const char *operation(const FileChanges *changes, bool may_have_same_rows) {
    if (changes->files[ENTRY_DELETED] == 0) {
        return "append";
    }
    if (changes->files[ENTRY_ADDED] == 0) {
        return "delete";
    }
    return may_have_same_rows && changes->rows[ENTRY_ADDED] == changes->rows[ENTRY_DELETED]
               ? "replace"
               : "overwrite";
}

static json_t *summarise(const Draft *draft, const json_t *metadata) {
    const FileChanges *changes = &draft->writer.changes;
    const json_t *before = json_object_get(draft->parent, "summary");
    json_t *offsets = offsets_text(&draft->image, &draft->folder->arena);
    bool may_have_same_rows =
        json_equal(offsets, json_object_get(before, SUMMARY_OFFSETS)) &&
        member_integer(draft->parent, "schema-id") == member_integer(metadata, "current-schema-id");
    json_t *summary = json_pack(
        "{ss ss ss so}", "operation", operation(changes, may_have_same_rows), SUMMARY_STATE,
        draft->state_name, "varve.topic", draft->image.definition.topic, SUMMARY_OFFSETS, offsets);
    member_set_integer_text(summary, SUMMARY_REVISION, draft->image.revision);
    const struct {
        const char *added;
        const char *deleted;
        const char *total;
        const int64_t *counts;
    } measures[] = {
        {"added-data-files", "deleted-data-files", "total-data-files", changes->files},
        {"added-records", "deleted-records", "total-records", changes->rows},
        {"added-files-size", "removed-files-size", "total-files-size", changes->bytes},
    };
    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        int64_t added = measures[i].counts[ENTRY_ADDED];
        int64_t deleted = measures[i].counts[ENTRY_DELETED];
        if (added > 0) {
            member_set_integer_text(summary, measures[i].added, added);
        }
        if (deleted > 0) {
            member_set_integer_text(summary, measures[i].deleted, deleted);
        }
        member_set_integer_text(summary, measures[i].total,
                                member_integer(before, measures[i].total) + added - deleted);
    }
    member_set_integer_text(summary, "total-delete-files", 0);
    member_set_integer_text(summary, "total-position-deletes", 0);
    member_set_integer_text(summary, "total-equality-deletes", 0);
    return summary;
}

static Status write_draft(Draft *draft, json_t *metadata, Error *error) {
    const SnapshotJob *job = draft->job;
    if (draft->parent != NULL) {
        draft->parent_revision = snapshot_revision(draft->parent);
        note_replaced(draft, snapshot_list_name(draft->parent));
        note_replaced(draft, snapshot_state_name(draft->parent));
        if (snapshot_read(draft->folder, draft->parent, &draft->parent_files, error) != STATUS_OK) {
            return error->status;
        }
    }
    if (catalog_load_image(job->catalog, job->table_id, draft->parent_revision,
                           &draft->folder->arena, &draft->image, error) != STATUS_OK) {
        return error->status;
    }
    prepare_writer(draft, metadata);
    if (write_manifests(draft, error) != STATUS_OK ||
        write_reject_lists(draft, error) != STATUS_OK || write_state(draft, error) != STATUS_OK) {
        return error->status;
    }
    SnapshotIdentity identity = draft->writer.snapshot;
    json_t *snapshot = json_pack("{sI sI ss so}", "snapshot-id", (json_int_t)identity.id,
                                 "sequence-number", (json_int_t)identity.sequence_number,
                                 "manifest-list", folder_locate(draft->folder, draft->list_name),
                                 "summary", summarise(draft, metadata));
    if (draft->parent != NULL) {
        json_object_set_new(snapshot, "parent-snapshot-id", json_integer(identity.parent_id));
    }
    metadata_add_snapshot(metadata, snapshot);
    return STATUS_OK;
}

Status snapshot_write(const SnapshotJob *job, json_t *metadata, PositionList *positions,
                      Error *error) {
    Draft draft = {.job = job,
                   .folder = job->folder,
                   .parent = metadata_current_snapshot(metadata),
                   .parent_revision = -1,
                   .reject_lists = json_array(),
                   .replaced = json_array()};
    Status status = write_draft(&draft, metadata, error);
    *positions = draft.image.positions;
    schema_free(&draft.image.schema);
    json_decref(draft.parent_files.state);
    json_decref(draft.reject_lists);
    json_decref(draft.replaced);
    return status;
}
