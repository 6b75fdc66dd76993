#include "jobs/maintain/inventory.h"

#include <stdlib.h>

#include "base/instant.h"

enum { DAY_LENGTH = 10, UUID_LENGTH = 36 };

bool path_take_day(const char **path, int64_t *day) {
    const char *text = *path;
    if (strspn(text, "0123456789-") != DAY_LENGTH || text[4] != '-' || text[7] != '-') {
        return false;
    }
    Date date = {(int32_t)strtol(text, NULL, 10), (int32_t)strtol(text + 5, NULL, 10),
                 (int32_t)strtol(text + 8, NULL, 10)};
    if (date.year < 1 || date.month < 1 || date.month > 12 || date.day < 1 || date.day > 31) {
        return false;
    }
    *day = date_to_day(date);
    *path += DAY_LENGTH;
    return strncmp(text, day_text(*day).text, DAY_LENGTH) == 0;
}

bool path_take_uuid(const char **path, Uuid *id) {
    const char *text = *path;
    if (*text != '/' || strspn(text + 1, "0123456789abcdef-") != UUID_LENGTH) {
        return false;
    }
    *path += 1 + UUID_LENGTH;
    return uuid_parse(slice_of(text + 1, UUID_LENGTH), id);
}

/* Whether `path` is `name` with the ending of an unfinished upload. */
static bool path_is_unfinished(const char *path, const char *name) {
    size_t length = strlen(name);
    return strncmp(path, name, length) == 0 && path[length] == '.' &&
           strcmp(path + length + 1 + strspn(path + length + 1, "0123456789abcdef"), ".tmp") == 0;
}

/* What an entry is, from its path after that of a part's folder. */
typedef enum { ENTRY_FOREIGN = PART_FILE_COUNT, ENTRY_UNFINISHED, ENTRY_EMPTY_FOLDER } EntryKind;

/* A PartFile or an EntryKind. */
static int classify(const StoreEntry *entry, const char *rest) {
    if (entry->is_empty_folder) {
        return *rest == '\0' ? ENTRY_EMPTY_FOLDER : ENTRY_FOREIGN;
    }
    for (int file = 0; file < PART_FILE_COUNT && *rest == '/'; file++) {
        if (strcmp(rest + 1, part_file_names[file]) == 0) {
            return file;
        }
        if (path_is_unfinished(rest + 1, part_file_names[file])) {
            return ENTRY_UNFINISHED;
        }
    }
    return ENTRY_FOREIGN;
}

typedef struct {
    Uuid id;
    int64_t day;
} FolderKey;

PartFolder *inventory_find(const Inventory *inventory, int64_t day, Uuid id) {
    return map_get(&inventory->folders, slice_of(&(FolderKey){id, day}, sizeof(FolderKey)));
}

typedef struct {
    Inventory *inventory;
    size_t prefix_length;
} Listing;

static void add_stray(Inventory *inventory, const StoreEntry *entry) {
    inventory->strays = memory_grow(inventory->strays, &inventory->stray_capacity,
                                    inventory->stray_count + 1, sizeof *entry);
    StoreEntry *stray = &inventory->strays[inventory->stray_count++];
    *stray = *entry;
    stray->path = arena_string(&inventory->arena, entry->path);
}

static Status note_entry(void *context, const StoreEntry *entry, Error *error) {
    (void)error;
    const Listing *listing = context;
    Inventory *inventory = listing->inventory;
    const char *rest = entry->path + listing->prefix_length;
    FolderKey key = {0};
    if (*rest++ != '/' || !path_take_day(&rest, &key.day)) {
        return STATUS_OK;
    }
    if (*rest == '\0' && entry->is_empty_folder) {
        add_stray(inventory, entry);
    }
    int kind = path_take_uuid(&rest, &key.id) ? classify(entry, rest) : ENTRY_FOREIGN;
    if (kind == ENTRY_FOREIGN) {
        return STATUS_OK;
    }
    PartFolder *folder = inventory_find(inventory, key.day, key.id);
    if (folder == NULL) {
        folder = arena_zeroed(&inventory->arena, 1, sizeof *folder);
        *folder = (PartFolder){.id = key.id, .day = key.day, .modified_us = entry->modified_us};
        map_put(&inventory->folders, slice_of(&key, sizeof key), folder);
    }
    folder->size_bytes += entry->size_bytes;
    folder->modified_us = MAX_OF(folder->modified_us, entry->modified_us);
    if (kind < PART_FILE_COUNT) {
        folder->file_bytes[kind] = entry->size_bytes;
    } else if (kind == ENTRY_UNFINISHED) {
        add_stray(inventory, entry);
    }
    return STATUS_OK;
}

Status inventory_take(Store *store, const Table *table, Inventory *inventory, Error *error) {
    const char *prefix = arena_format(&inventory->arena, "%s/%s/data", table->definition.project,
                                      table->definition.name);
    return store_list_with_folders(store, prefix, note_entry, &(Listing){inventory, strlen(prefix)},
                                   error);
}

void inventory_free(Inventory *inventory) {
    arena_free(&inventory->arena);
    map_free(&inventory->folders);
    free(inventory->strays);
    *inventory = (Inventory){0};
}

bool part_folder_fits(const PartFolder *folder, const Part *part) {
    bool fits = folder != NULL;
    for (PartFile file = 0; file < PART_FILE_COUNT && fits; file++) {
        fits = folder->file_bytes[file] == part_file_facts(part, file).size_bytes;
    }
    return fits;
}

static Status note_own_entry(void *context, const StoreEntry *entry, Error *error) {
    (void)error;
    const Listing *listing = context;
    if (classify(entry, entry->path + listing->prefix_length) != ENTRY_FOREIGN) {
        add_stray(listing->inventory, entry);
    }
    return STATUS_OK;
}

/* The three names happen to sort in the order they are written. */
static int compare_paths_descending(const void *left, const void *right) {
    return strcmp(((const StoreEntry *)right)->path, ((const StoreEntry *)left)->path);
}

static Status delete_listed(Store *store, const char *path, Error *error) {
    Inventory own = {0};
    Status status =
        store_list_with_folders(store, path, note_own_entry, &(Listing){&own, strlen(path)}, error);
    if (own.stray_count > 1) {
        qsort(own.strays, own.stray_count, sizeof *own.strays, compare_paths_descending);
    }
    for (size_t i = 0; i < own.stray_count && status == STATUS_OK; i++) {
        status = store_delete(store, own.strays[i].path, error);
    }
    inventory_free(&own);
    return status;
}

/* One kind of file a request, so that a part whose manifest is refused keeps the other two. */
static Status delete_by_name(Store *store, const char *const *folders, size_t count,
                             bool *is_deleted, Error *error) {
    Arena arena = {0};
    const char **paths = (const char **)arena_zeroed(&arena, count, sizeof *paths);
    bool *outcomes = arena_zeroed(&arena, count, sizeof *outcomes);
    Status status = STATUS_OK;
    memset(is_deleted, true, count);
    for (int file = PART_FILE_COUNT; file-- > 0;) {
        size_t asked = 0;
        for (size_t i = 0; i < count; i++) {
            if (is_deleted[i]) {
                paths[asked++] = arena_format(&arena, "%s/%s", folders[i], part_file_names[file]);
            }
        }
        Error failure;
        if (store_delete_many(store, paths, asked, outcomes, &failure) != STATUS_OK) {
            *error = failure;
            status = failure.status;
        }
        for (size_t i = count; i-- > 0;) {
            is_deleted[i] = is_deleted[i] && outcomes[--asked];
        }
    }
    arena_free(&arena);
    return status;
}

Status part_folders_delete(Store *store, const char *const *paths, size_t count, bool *is_deleted,
                           Error *error) {
    if (!store_traits(store).has_folders) {
        return delete_by_name(store, paths, count, is_deleted, error);
    }
    Status status = STATUS_OK;
    for (size_t i = 0; i < count; i++) {
        status = status == STATUS_OK ? delete_listed(store, paths[i], error) : status;
        is_deleted[i] = status == STATUS_OK;
    }
    return status;
}
