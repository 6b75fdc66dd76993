#include "jobs/maintain/rebuild.h"

#include "base/checksum.h"
#include "jobs/archive/column_values.h"
#include "table/part/manifest.h"
#include "table/part/part_files.h"
#include "table/part/part_rewriter.h"
#include "table/part/part_survey.h"
#include "table/part/part_writer.h"

Status new_parts_add(const VacuumTable *at, NewParts *parts, int64_t day, Part **part,
                     Error *error) {
    bool is_first = parts->count == 0;
    if (is_first) {
        parts->reservation_id = uuid_random();
    }
    parts->items = arena_grow(&parts->arena, parts->items, &parts->capacity, parts->count + 1,
                              sizeof *parts->items);
    Uuid id = uuid_random();
    *part = &parts->items[parts->count++];
    **part = (Part){.id = id, .day = day, .path = part_path(at->table, day, id, &parts->arena)};
    Reservation reservation = {.id = parts->reservation_id,
                               .table_id = at->table->id,
                               .paths = &(*part)->path,
                               .path_count = 1};
    return is_first ? catalog_reserve(at->job->catalog, &reservation, NULL, error)
                    : catalog_extend_reservation(at->job->catalog, &reservation, error);
}

static bool matches(const Buffer *file, FileFacts facts) {
    return file->size == facts.size_bytes && checksum_xxh3(buffer_slice(file)) == facts.checksum;
}

/* New fields are added at the end, so the schema of that time is most likely the start of this. */
static bool recall_manifest(const VacuumTable *at, const Part *part, Buffer *file) {
    for (Schema earlier = at->schema; earlier.count > 0; earlier.count--) {
        file->size = 0;
        manifest_format(file, at->table, &earlier, part);
        if (file->size <= part->manifest.size_bytes) {
            break;
        }
    }
    return matches(file, part->manifest);
}

Status rebuild_in_place(const VacuumTable *at, const Part *part, PartCondition condition,
                        bool *is_done, Error *error) {
    Buffer files[PART_FILE_COUNT] = {0};
    Status status = STATUS_OK;
    *is_done = condition.files[PART_FILE_MANIFEST] == FILE_SOUND ||
               recall_manifest(at, part, &files[PART_FILE_MANIFEST]);
    if (*is_done && condition.files[PART_FILE_INDEX] != FILE_SOUND) {
        status = part_encode_index(at->job->store, at->table, &at->schema, part,
                                   &files[PART_FILE_INDEX], error);
        *is_done = status == STATUS_OK && matches(&files[PART_FILE_INDEX], part->index);
    }
    Arena arena = {0};
    for (PartFile file = PART_FILE_INDEX; file < PART_FILE_COUNT; file++) {
        if (*is_done && status == STATUS_OK && condition.files[file] != FILE_SOUND) {
            status =
                store_replace(at->job->store, part_file_path(part, part_file_names[file], &arena),
                              buffer_slice(&files[file]), error);
        }
        buffer_free(&files[file]);
    }
    arena_free(&arena);
    return status;
}

typedef struct {
    const VacuumTable *at;
    const Schema *read;
} Rewriting;

static Status bring_up_to_date(void *context, Batch *rows, Error *error) {
    const Rewriting *rewriting = context;
    const Schema *schema = &rewriting->at->schema;
    ValueCounts counts = {0};
    for (size_t i = 0; i < schema->count; i++) {
        if (rewriting->read->fields[i].id != schema->fields[i].id) {
            column_values_retype(rows, (int32_t)i, schema->fields[i].type, schema->fields[i].id,
                                 &counts);
        }
    }
    return vacuum_job_go_on(rewriting->at->job, error);
}

static size_t rewrite_memory_bytes(const VacuumTable *at) {
    return at->job->memory_bytes / 4;
}

static Status rewrite(const VacuumTable *at, PartList inputs, const Schema *read, NewParts *parts,
                      Error *error) {
    Part *output = NULL;
    if (new_parts_add(at, parts, inputs.items[0].day, &output, error) != STATUS_OK) {
        return error->status;
    }
    PartRewrite request = {.table = at->table,
                           .inputs = inputs,
                           .schema = read,
                           .target = &at->schema,
                           .memory_bytes = rewrite_memory_bytes(at),
                           .change = bring_up_to_date,
                           .context = &(Rewriting){at, read}};
    return part_rewrite(at->job->store, &request, &parts->arena, output, error);
}

Status rebuild_by_rewriting(const VacuumTable *at, PartList inputs, NewParts *parts, Error *error) {
    size_t most = part_rewrite_max_inputs(rewrite_memory_bytes(at));
    Status status = STATUS_OK;
    for (size_t done = 0; done < inputs.count && status == STATUS_OK; done += most) {
        status = rewrite(at, (PartList){inputs.items + done, MIN_OF(inputs.count - done, most)},
                         &at->schema, parts, error);
    }
    return status;
}

Status rebuild_if_retyped(const VacuumTable *at, const Part *lost, NewParts *parts, Error *error) {
    PartReader *reader = part_reader_new(at->job->store, lost);
    Schema read = schema_copy(&at->schema);
    const Schema *stored = NULL;
    bool is_retyped = false;
    Status status = part_stored_schema(reader, &stored, error);
    for (size_t i = 0; i < read.count && status == STATUS_OK; i++) {
        Field *field = &read.fields[i];
        int32_t position = schema_find_path(stored, field->path);
        const Field *earlier = position == FIELD_NONE ? field : &stored->fields[position];
        if (earlier->id != field->id && earlier->type != COLUMN_STRUCT &&
            field->type != COLUMN_STRUCT) {
            field->id = earlier->id;
            field->type = earlier->type;
            is_retyped = true;
        }
    }
    part_reader_free(reader);
    if (is_retyped) {
        status = rewrite(at, (PartList){lost, 1}, &read, parts, error);
    }
    schema_free(&read);
    return status;
}

Status rebuild_from_inputs(const VacuumTable *at, PartList inputs, NewParts *parts, Error *error) {
    Part *current = arena_zeroed(&parts->arena, inputs.count, sizeof *current);
    size_t count = 0;
    for (size_t i = 0; i < inputs.count; i++) {
        size_t written = parts->count;
        if (rebuild_if_retyped(at, &inputs.items[i], parts, error) != STATUS_OK) {
            return error->status;
        }
        if (parts->count == written) {
            current[count++] = inputs.items[i];
        }
    }
    return rebuild_by_rewriting(at, (PartList){current, count}, parts, error);
}

typedef struct {
    VacuumTable *at;
    Part *items;
    size_t count;
    size_t capacity;
} Inputs;

/* STATUS_END if some rows are nowhere. Each step back is to an earlier revision, so it ends. */
static Status gather_inputs(Inputs *found, const PartRecord *merged, Error *error) {
    VacuumTable *at = found->at;
    PartRecordList inputs;
    if (catalog_load_retired_in(at->job->catalog, at->table->id, merged->added_in, &at->arena,
                                &inputs, error) != STATUS_OK) {
        return error->status;
    }
    int64_t row_count = 0;
    uint64_t digest = 0;
    for (size_t i = 0; i < inputs.count; i++) {
        /* An altered part's input has the same rows, but not the same columns. */
        if (inputs.items[i].reason == SWAP_MERGE || inputs.items[i].reason == SWAP_REPAIR) {
            row_count += inputs.items[i].part.row_count;
            digest += inputs.items[i].part.offsets_digest;
        }
    }
    Status status = row_count == merged->part.row_count && digest == merged->part.offsets_digest
                        ? STATUS_OK
                        : STATUS_END;
    for (size_t i = 0; i < inputs.count && status == STATUS_OK; i++) {
        const Part *input = &inputs.items[i].part;
        FileCondition data = FILE_ABSENT;
        if (vacuum_job_go_on(at->job, error) != STATUS_OK ||
            file_examine(at->job->store, part_file_path(input, PART_DATA_FILE, &at->arena),
                         input->data, &data, error) != STATUS_OK) {
            return error->status;
        }
        if (data == FILE_SOUND) {
            found->items = arena_grow(&at->arena, found->items, &found->capacity, found->count + 1,
                                      sizeof *input);
            found->items[found->count++] = *input;
        } else {
            status = inputs.items[i].added_in < merged->added_in
                         ? gather_inputs(found, &inputs.items[i], error)
                         : STATUS_END;
        }
    }
    return status;
}

Status rebuild_find_inputs(VacuumTable *at, const PartRecord *merged, PartList *inputs,
                           Error *error) {
    Inputs found = {.at = at};
    Status status = gather_inputs(&found, merged, error);
    *inputs = (PartList){found.items, status == STATUS_OK ? found.count : 0};
    return status == STATUS_END ? STATUS_OK : status;
}
