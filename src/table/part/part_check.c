#include "table/part/part_check.h"

#include <stdlib.h>

#include "base/checksum.h"
#include "table/part/part_files.h"

#define BLOCK_BYTES MIB

const char *const part_file_names[] = {PART_DATA_FILE, PART_INDEX_FILE, PART_MANIFEST_FILE};

FileFacts part_file_facts(const Part *part, PartFile file) {
    return (FileFacts[]){part->data, part->index, part->manifest}[file];
}

/* Reading one byte more than there should be tells a file that has grown. */
Status object_examine(StoreObject *object, FileFacts facts, FileCondition *condition,
                      Error *error) {
    uint8_t *block = memory_resize(NULL, MIN_OF(facts.size_bytes, BLOCK_BYTES) + 1, 1);
    Hasher *hasher = hasher_new();
    Status status = STATUS_OK;
    for (uint64_t position = 0; position < facts.size_bytes && status == STATUS_OK;
         position += BLOCK_BYTES) {
        Slice bytes = slice_of(block, MIN_OF(facts.size_bytes - position, BLOCK_BYTES));
        status = store_object_read(object, position, block, bytes.size, error);
        if (status == STATUS_OK) {
            hasher_add(hasher, bytes);
        }
    }
    *condition = FILE_WRONG_SIZE;
    if (status == STATUS_OK) {
        status = store_object_read(object, facts.size_bytes, block, 1, error);
        if (status == STATUS_CORRUPT) {
            *condition = hasher_digest(hasher) == facts.checksum ? FILE_SOUND : FILE_WRONG_CHECKSUM;
        }
    }
    hasher_free(hasher);
    free(block);
    return status == STATUS_CORRUPT ? STATUS_OK : status;
}

Status file_examine(Store *store, const char *path, FileFacts facts, FileCondition *condition,
                    Error *error) {
    StoreObject *object = NULL;
    Status status = store_object_open(store, path, &object, error);
    if (status != STATUS_OK) {
        *condition = FILE_ABSENT;
        return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    }
    status = object_examine(object, facts, condition, error);
    store_object_close(object);
    return status;
}

const char *file_condition_text(FileCondition condition) {
    static const char *const texts[] = {
        [FILE_SOUND] = "is sound",
        [FILE_ABSENT] = "is absent",
        [FILE_WRONG_SIZE] = "has the wrong size",
        [FILE_WRONG_CHECKSUM] = "does not match its checksum",
    };
    return texts[condition];
}

Status part_examine(Store *store, const Part *part, PartCondition *condition, Error *error) {
    Arena arena = {0};
    Status status = STATUS_OK;
    for (PartFile file = 0; file < PART_FILE_COUNT && status == STATUS_OK; file++) {
        status = file_examine(store, part_file_path(part, part_file_names[file], &arena),
                              part_file_facts(part, file), &condition->files[file], error);
    }
    arena_free(&arena);
    return status;
}

size_t part_condition_count(PartCondition condition, FileCondition wanted) {
    size_t count = 0;
    for (PartFile file = 0; file < PART_FILE_COUNT; file++) {
        count += condition.files[file] == wanted;
    }
    return count;
}

const char *part_condition_text(PartCondition condition, Arena *arena) {
    if (part_condition_count(condition, FILE_ABSENT) == PART_FILE_COUNT) {
        return "all its files are absent";
    }
    const char *text = "";
    for (PartFile file = 0; file < PART_FILE_COUNT; file++) {
        if (condition.files[file] != FILE_SOUND) {
            text = arena_format(arena, "%s%s%s %s", text, *text == '\0' ? "" : ", ",
                                part_file_names[file], file_condition_text(condition.files[file]));
        }
    }
    return text;
}
