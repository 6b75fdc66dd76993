#include "stream/broker/offset_store.h"

#include <stdlib.h>

#include "base/logging.h"
#include "base/map.h"
#include "base/thread.h"
#include "stream/log/retention.h"

enum {
    MAX_STORED_BYTES = 128 << 20,
    /* What a group or an offset takes beside its text. */
    OVERHEAD_BYTES = 160,
    /* How far the journal may outgrow what is stored before it is rewritten. */
    JOURNAL_SLACK_BYTES = 1 << 20,
};

typedef struct {
    Uuid incarnation;
    int32_t partition;
} OffsetKey;

typedef struct {
    char *name;
    char *protocol_type;
    Map offsets; /* from OffsetKey to a GroupOffset that has its text after it; never empty */
} StoredGroup;

struct OffsetStore {
    Log *log;
    OffsetJournal journal;
    ThreadPool *writer;
    /* The writer alone changes the groups, so it reads them without the lock. */
    pthread_mutex_t mutex;
    Map groups;
    size_t stored_bytes;
    OffsetWrite *waiting;
    OffsetWrite **waiting_end;
};

static StoredGroup *find_group(const OffsetStore *store, const char *name) {
    return map_get(&store->groups, slice_of_string(name));
}

/* `group` may be NULL. */
static GroupOffset *find_offset(const StoredGroup *group, Uuid incarnation, int32_t partition) {
    OffsetKey key = {incarnation, partition};
    return group == NULL ? NULL : map_get(&group->offsets, slice_of(&key, sizeof key));
}

static size_t offset_bytes(const GroupOffset *offset) {
    return offset == NULL ? 0 : OVERHEAD_BYTES + strlen(offset->topic) + strlen(offset->metadata);
}

static size_t group_bytes(const char *name, const char *protocol_type) {
    return OVERHEAD_BYTES + 2 * strlen(name) + strlen(protocol_type);
}

static void remove_offset(OffsetStore *store, StoredGroup *group, const GroupOffset *offset) {
    OffsetKey key = {offset->incarnation, offset->partition};
    GroupOffset *removed = map_remove(&group->offsets, slice_of(&key, sizeof key));
    store->stored_bytes -= offset_bytes(removed);
    free(removed);
}

static void add_offset(OffsetStore *store, StoredGroup *group, const GroupOffset *offset) {
    size_t topic_bytes = strlen(offset->topic) + 1;
    size_t metadata_bytes = strlen(offset->metadata) + 1;
    GroupOffset *copy = memory_zeroed(1, sizeof *copy + topic_bytes + metadata_bytes);
    *copy = *offset;
    copy->topic = memcpy(copy + 1, offset->topic, topic_bytes);
    copy->metadata = memcpy((char *)(copy + 1) + topic_bytes, offset->metadata, metadata_bytes);
    OffsetKey key = {offset->incarnation, offset->partition};
    map_put(&group->offsets, slice_of(&key, sizeof key), copy);
    store->stored_bytes += offset_bytes(copy);
}

static void free_group(OffsetStore *store, StoredGroup *group) {
    GroupOffset *offset;
    for (size_t cursor = 0; (offset = map_next(&group->offsets, &cursor)) != NULL;) {
        store->stored_bytes -= offset_bytes(offset);
        free(offset);
    }
    store->stored_bytes -= group_bytes(group->name, group->protocol_type);
    map_free(&group->offsets);
    free(group->name);
    free(group->protocol_type);
    free(group);
}

static void apply(void *context, const OffsetChange *change) {
    OffsetStore *store = context;
    pthread_mutex_lock(&store->mutex);
    StoredGroup *group = find_group(store, change->group);
    if (group == NULL) {
        group = memory_zeroed(1, sizeof *group);
        *group =
            (StoredGroup){.name = string_copy(change->group), .protocol_type = string_copy("")};
        map_put(&store->groups, slice_of_string(group->name), group);
        store->stored_bytes += group_bytes(group->name, "");
    }
    if (group->protocol_type[0] == '\0' && change->protocol_type[0] != '\0') {
        free(group->protocol_type);
        group->protocol_type = string_copy(change->protocol_type);
        store->stored_bytes += strlen(group->protocol_type);
    }
    for (size_t i = 0; i < change->offset_count; i++) {
        remove_offset(store, group, &change->offsets[i]);
        if (change->kind == OFFSETS_COMMIT) {
            add_offset(store, group, &change->offsets[i]);
        }
    }
    if (change->kind == OFFSETS_DELETE_GROUP || group->offsets.count == 0) {
        free_group(store, map_remove(&store->groups, slice_of_string(change->group)));
    }
    pthread_mutex_unlock(&store->mutex);
}

static GroupOffset copy_offset(const GroupOffset *offset, Arena *arena) {
    GroupOffset copy = *offset;
    copy.topic = arena_string(arena, offset->topic);
    copy.metadata = arena_string(arena, offset->metadata);
    return copy;
}

/* Those whose topic exists, or those whose topic is gone. */
static GroupOffset *select_offsets(OffsetStore *store, const char *name, bool of_present_topics,
                                   Arena *arena, size_t *count) {
    pthread_mutex_lock(&store->mutex);
    const StoredGroup *group = find_group(store, name);
    size_t total = group == NULL ? 0 : group->offsets.count;
    GroupOffset *offsets = arena_zeroed(arena, total, sizeof *offsets);
    for (size_t i = 0, cursor = 0; i < total; i++) {
        offsets[i] = copy_offset(map_next(&group->offsets, &cursor), arena);
    }
    pthread_mutex_unlock(&store->mutex);
    *count = 0;
    for (size_t i = 0; i < total; i++) {
        LogTopic *topic = log_topic_acquire(store->log, slice_of_string(offsets[i].topic));
        bool is_present =
            topic != NULL && uuid_equal(log_topic_incarnation(topic), offsets[i].incarnation);
        if (is_present == of_present_topics) {
            offsets[(*count)++] = offsets[i];
        }
        log_topic_release(topic);
    }
    return offsets;
}

/* This needs no entry in the journal: it is done again after every load. */
static void forget_deleted_topics(OffsetStore *store) {
    Arena names_arena = {0};
    size_t count;
    const char **names = offset_store_groups(store, &names_arena, &count);
    for (size_t i = 0; i < count; i++) {
        Arena arena = {0};
        OffsetChange change = {.kind = OFFSETS_DELETE, .group = names[i], .protocol_type = ""};
        change.offsets = select_offsets(store, names[i], false, &arena, &change.offset_count);
        apply(store, &change);
        arena_free(&arena);
    }
    arena_free(&names_arena);
}

static void encode_stored(OffsetStore *store, Buffer *entries) {
    const StoredGroup *group;
    for (size_t cursor = 0; (group = map_next(&store->groups, &cursor)) != NULL;) {
        Arena arena = {0};
        OffsetChange change = {
            .kind = OFFSETS_COMMIT, .group = group->name, .protocol_type = group->protocol_type};
        change.offsets = select_offsets(store, group->name, true, &arena, &change.offset_count);
        offset_journal_encode(entries, &change);
        arena_free(&arena);
    }
}

/* At most how much more would be stored after the write. */
static size_t growth_bytes(const OffsetStore *store, const OffsetWrite *write) {
    size_t bytes = 0;
    for (size_t c = 0; c < write->change_count; c++) {
        const OffsetChange *change = &write->changes[c];
        if (change->kind != OFFSETS_COMMIT) {
            continue;
        }
        const StoredGroup *group = find_group(store, change->group);
        bytes += group == NULL ? group_bytes(change->group, change->protocol_type) : 0;
        for (size_t i = 0; i < change->offset_count; i++) {
            const GroupOffset *offset = &change->offsets[i];
            size_t old_bytes =
                offset_bytes(find_offset(group, offset->incarnation, offset->partition));
            bytes += MAX_OF(offset_bytes(offset), old_bytes) - old_bytes;
        }
    }
    return bytes;
}

/* Encodes the writes that there is room for, and marks the others. */
static void admit(const OffsetStore *store, OffsetWrite *writes, Buffer *entries) {
    size_t expected_bytes = store->stored_bytes;
    for (OffsetWrite *write = writes; write != NULL; write = write->next) {
        size_t growth = growth_bytes(store, write);
        write->status =
            growth > 0 && expected_bytes + growth > MAX_STORED_BYTES ? STATUS_LIMIT : STATUS_OK;
        if (write->status != STATUS_OK) {
            continue;
        }
        expected_bytes += growth;
        for (size_t c = 0; c < write->change_count; c++) {
            offset_journal_encode(entries, &write->changes[c]);
        }
    }
}

static Status persist(OffsetStore *store, OffsetWrite *writes, Error *error) {
    OffsetJournal *journal = &store->journal;
    bool rewrites = !offset_journal_can_append(journal) ||
                    journal->size_bytes > store->stored_bytes + JOURNAL_SLACK_BYTES;
    Buffer entries = {0};
    if (rewrites) {
        forget_deleted_topics(store);
        encode_stored(store, &entries);
    }
    admit(store, writes, &entries);
    Status status = rewrites ? offset_journal_rewrite(journal, buffer_slice(&entries), error)
                             : offset_journal_append(journal, buffer_slice(&entries), error);
    buffer_free(&entries);
    return status;
}

static void write_waiting(void *argument) {
    OffsetStore *store = argument;
    pthread_mutex_lock(&store->mutex);
    OffsetWrite *write = store->waiting;
    store->waiting = NULL;
    store->waiting_end = &store->waiting;
    pthread_mutex_unlock(&store->mutex);
    Error error;
    Status status = persist(store, write, &error);
    if (status != STATUS_OK) {
        logging_write_error(LOG_LEVEL_ERROR, "broker", &error);
    }
    while (write != NULL) {
        OffsetWrite *next = write->next;
        if (write->status == STATUS_OK) {
            write->status = status;
        }
        for (size_t c = 0; c < write->change_count && write->status == STATUS_OK; c++) {
            apply(store, &write->changes[c]);
        }
        write->done(write->context);
        write = next;
    }
}

void offset_store_write(OffsetStore *store, OffsetWrite *write) {
    write->next = NULL;
    pthread_mutex_lock(&store->mutex);
    if (store->waiting == NULL) {
        thread_pool_submit(store->writer, write_waiting, store);
    }
    *store->waiting_end = write;
    store->waiting_end = &write->next;
    pthread_mutex_unlock(&store->mutex);
}

static Status collect_holds(void *context, const LogTopic *topic, const char *name,
                            int64_t *offsets, int32_t partition_count, Error *error) {
    (void)error;
    OffsetStore *store = context;
    Uuid incarnation = log_topic_incarnation(topic);
    pthread_mutex_lock(&store->mutex);
    const StoredGroup *group = find_group(store, name);
    for (int32_t p = 0; p < partition_count; p++) {
        const GroupOffset *committed = find_offset(group, incarnation, p);
        if (committed != NULL) {
            offsets[p] = committed->offset;
        }
    }
    pthread_mutex_unlock(&store->mutex);
    return STATUS_OK;
}

Status offset_store_open(Log *log, OffsetStore **store, Error *error) {
    OffsetStore *opened = memory_zeroed(1, sizeof *opened);
    opened->log = log;
    opened->waiting_end = &opened->waiting;
    opened->writer = thread_pool_start("group-offsets", 1);
    pthread_mutex_init(&opened->mutex, NULL);
    if (offset_journal_open(&opened->journal, log_directory(log), apply, opened, error) !=
        STATUS_OK) {
        offset_store_close(opened);
        return error->status;
    }
    forget_deleted_topics(opened);
    log_set_group_holds(log, (GroupHoldSource){collect_holds, opened});
    *store = opened;
    return STATUS_OK;
}

void offset_store_close(OffsetStore *store) {
    if (store == NULL) {
        return;
    }
    thread_pool_stop(store->writer);
    log_set_group_holds(store->log, (GroupHoldSource){0});
    StoredGroup *group;
    for (size_t cursor = 0; (group = map_next(&store->groups, &cursor)) != NULL;) {
        free_group(store, group);
    }
    map_free(&store->groups);
    offset_journal_close(&store->journal);
    pthread_mutex_destroy(&store->mutex);
    free(store);
}

bool offset_store_find(OffsetStore *store, const char *group, const LogTopic *topic,
                       int32_t partition, Arena *arena, GroupOffset *found) {
    Uuid incarnation = log_topic_incarnation(topic);
    pthread_mutex_lock(&store->mutex);
    const GroupOffset *offset = find_offset(find_group(store, group), incarnation, partition);
    if (offset != NULL) {
        *found = copy_offset(offset, arena);
    }
    pthread_mutex_unlock(&store->mutex);
    return offset != NULL;
}

static int compare_offsets(const void *left, const void *right) {
    const GroupOffset *a = left;
    const GroupOffset *b = right;
    int order = strcmp(a->topic, b->topic);
    return order != 0 ? order : a->partition - b->partition;
}

GroupOffset *offset_store_list(OffsetStore *store, const char *group, Arena *arena, size_t *count) {
    GroupOffset *offsets = select_offsets(store, group, true, arena, count);
    qsort(offsets, *count, sizeof *offsets, compare_offsets);
    return offsets;
}

const char *offset_store_protocol_type(OffsetStore *store, const char *group, Arena *arena) {
    pthread_mutex_lock(&store->mutex);
    const StoredGroup *stored = find_group(store, group);
    const char *protocol_type = stored == NULL ? NULL : arena_string(arena, stored->protocol_type);
    pthread_mutex_unlock(&store->mutex);
    return protocol_type;
}

const char **offset_store_groups(OffsetStore *store, Arena *arena, size_t *count) {
    pthread_mutex_lock(&store->mutex);
    *count = store->groups.count;
    const char **names = arena_zeroed(arena, *count, sizeof *names);
    for (size_t i = 0, cursor = 0; i < *count; i++) {
        names[i] =
            arena_string(arena, ((const StoredGroup *)map_next(&store->groups, &cursor))->name);
    }
    pthread_mutex_unlock(&store->mutex);
    return names;
}
