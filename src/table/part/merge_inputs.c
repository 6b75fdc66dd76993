#include "table/part/merge_inputs.h"

#include <stdlib.h>

#include "base/logging.h"
#include "base/units.h"
#include "table/part/part_files.h"

#define BLOCK_BYTES MIB
/* The disk may be the log's too. */
enum { FREE_BYTES_PER_COPIED = 4 };

static Status open_copies(MergeInputs *inputs, uint64_t size_bytes, Error *error) {
    if (file_open_temporary(&inputs->copies, error) != STATUS_OK) {
        return error->status;
    }
    Arena arena = {0};
    const char *path = inputs->copies.path;
    const char *directory =
        arena_copy(&arena, slice_of(path, (size_t)(strrchr(path, '/') + 1 - path)));
    DiskSpace space = {0};
    Status status = directory_space(directory, &space, error);
    if (status == STATUS_OK && space.free_bytes / FREE_BYTES_PER_COPIED < size_bytes) {
        status = error_set(error, STATUS_NO_SPACE, "%s has only %s free", directory,
                           units_size_text((int64_t)space.free_bytes).text);
    }
    arena_free(&arena);
    return status;
}

/* A failure to write goes into `refusal`, and any other is returned. */
static Status copy_part(MergeInputs *inputs, size_t position, FetchWatcher watcher, Error *refusal,
                        Error *error) {
    const Part *part = &inputs->parts.items[position];
    uint64_t size_bytes = part->data.size_bytes;
    Arena arena = {0};
    uint8_t *block = memory_resize(NULL, MIN_OF(size_bytes, BLOCK_BYTES), 1);
    StoreObject *object = NULL;
    Status status = store_object_open(inputs->store, part_file_path(part, PART_DATA_FILE, &arena),
                                      &object, error);
    for (uint64_t done = 0; done < size_bytes && status == STATUS_OK; done += BLOCK_BYTES) {
        Slice bytes = slice_of(block, MIN_OF(size_bytes - done, BLOCK_BYTES));
        status = watcher.check == NULL ? STATUS_OK : watcher.check(watcher.context, error);
        if (status == STATUS_OK) {
            status = store_object_read(object, done, block, bytes.size, error);
        }
        if (status == STATUS_OK &&
            file_write_at(&inputs->copies, inputs->positions[position] + done, bytes, refusal) !=
                STATUS_OK) {
            break;
        }
    }
    store_object_close(object);
    free(block);
    arena_free(&arena);
    return status;
}

Status merge_inputs_fetch(MergeInputs *inputs, FetchWatcher watcher, Error *error) {
    PartList parts = inputs->parts;
    size_t ahead = store_traits(inputs->store).reads_ahead;
    if (ahead == 0 || parts.count == 1) {
        return STATUS_OK;
    }
    inputs->positions = memory_zeroed(parts.count + 1, sizeof *inputs->positions);
    for (size_t i = 0; i < parts.count; i++) {
        inputs->positions[i + 1] = inputs->positions[i] + parts.items[i].data.size_bytes;
    }
    Error refusal = {0};
    refusal.status = open_copies(inputs, inputs->positions[parts.count], &refusal);
    for (size_t i = 0, told = 1; i < parts.count && refusal.status == STATUS_OK; i++) {
        for (; told <= i + ahead && told < parts.count; told++) {
            part_expect(inputs->store, &parts.items[told], PART_DATA_FILE);
        }
        if (copy_part(inputs, i, watcher, &refusal, error) != STATUS_OK) {
            return error->status;
        }
    }
    if (refusal.status != STATUS_OK) {
        logging_write(LOG_LEVEL_WARNING, "merge",
                      "a merge will fetch its %s several times, for want of room in TMPDIR: %s",
                      units_size_text((int64_t)inputs->positions[parts.count]).text,
                      refusal.message);
        merge_inputs_free(inputs);
    }
    return STATUS_OK;
}

PartReader *merge_inputs_open(const MergeInputs *inputs, size_t position) {
    PartReader *reader = part_reader_new(inputs->store, &inputs->parts.items[position]);
    if (inputs->positions != NULL) {
        part_reader_use_copy(reader, &inputs->copies, inputs->positions[position]);
    }
    return reader;
}

void merge_inputs_free(MergeInputs *inputs) {
    file_close(&inputs->copies);
    free(inputs->positions);
    inputs->positions = NULL;
}
