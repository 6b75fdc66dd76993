/* Creating, changing and deleting topics: on disk first, then in memory. */
#include <stdlib.h>

#include "stream/log/metadata.h"
#include "stream/log/sync.h"

enum { DIRECTORY_NAME_BYTES = 200, MAX_CHANGES = 256 };

static Status check_partition_count(const char *name, int32_t count, int32_t least, Error *error) {
    if (count < least || count > TOPIC_MAX_PARTITIONS) {
        return error_set(error, STATUS_LIMIT,
                         "topic \"%s\" cannot have %d partitions: the number must be from %d to %d",
                         name, count, least, TOPIC_MAX_PARTITIONS);
    }
    return STATUS_OK;
}

static Status change_settings(TopicDefinition *definition, Properties changes, Arena *arena,
                              Error *error) {
    TopicSettings parsed;
    if (changes.count > MAX_CHANGES) {
        error_set(error, STATUS_USAGE, "more than %d settings were given", MAX_CHANGES);
    } else if (topic_settings_parse(changes, &parsed, error) == STATUS_OK) {
        definition->settings = topic_settings_merge(definition->settings, changes, arena);
        return STATUS_OK;
    }
    return error_prefix(error, "topic \"%s\"", definition->name);
}

static Status create_topic(Log *log, const TopicDefinition *definition, Error *error) {
    /* The uuid keeps one incarnation's paths from ever meaning another's files. */
    char *directory = string_format("%s/%.*s-%s", log->topics_directory, DIRECTORY_NAME_BYTES,
                                    definition->name, uuid_text(definition->incarnation).text);
    Status status = directory_create(directory, error);
    if (status == STATUS_OK) {
        status = metadata_write_topic(directory, definition, error);
    }
    if (status == STATUS_OK) {
        LogTopic *topic = topic_new(log, directory, definition);
        pthread_mutex_lock(&log->mutex);
        map_put(&log->topics, slice_of_string(topic->name), topic);
        pthread_mutex_unlock(&log->mutex);
    } else {
        metadata_remove_topic(directory);
    }
    free(directory);
    return status;
}

Status log_create_topic(Log *log, const char *name, int32_t partition_count, Properties settings,
                        LogIntent intent, Error *error) {
    if (topic_name_check_writable(name, error) != STATUS_OK) {
        /* STATUS_USAGE is for the settings. */
        return error->status = STATUS_INVALID;
    }
    Arena arena = {0};
    TopicDefinition definition = {
        .name = name, .incarnation = uuid_random(), .partition_count = partition_count};
    pthread_mutex_lock(&log->admin_mutex);
    LogTopic *existing = log_topic_acquire(log, slice_of_string(name));
    Status status = existing != NULL
                        ? error_set(error, STATUS_EXISTS, "topic \"%s\" already exists", name)
                        : check_partition_count(name, partition_count, 1, error);
    if (status == STATUS_OK) {
        status = change_settings(&definition, settings, &arena, error);
    }
    if (status == STATUS_OK && intent == LOG_APPLY) {
        status = create_topic(log, &definition, error);
    }
    pthread_mutex_unlock(&log->admin_mutex);
    log_topic_release(existing);
    arena_free(&arena);
    return status;
}

/* A change to an existing topic, during which there is no other. */
typedef struct {
    Log *log;
    LogTopic *topic;
    TopicDefinition definition;
    Arena arena;
} Change;

/* end_change follows in every case. */
static Status begin_change(Change *change, Log *log, const char *name, Error *error) {
    pthread_mutex_lock(&log->admin_mutex);
    *change = (Change){.log = log, .topic = log_topic_acquire(log, slice_of_string(name))};
    LogTopic *topic = change->topic;
    if (topic == NULL) {
        return topic_not_found(name, error);
    }
    change->definition = (TopicDefinition){topic->name, topic->incarnation, topic->partition_count,
                                           log_topic_settings(topic, &change->arena)};
    return STATUS_OK;
}

static Status end_change(Change *change, Status status) {
    pthread_mutex_unlock(&change->log->admin_mutex);
    log_topic_release(change->topic);
    arena_free(&change->arena);
    return status;
}

static Status apply_change(Change *change, Error *error) {
    if (metadata_write_topic(change->topic->directory, &change->definition, error) != STATUS_OK) {
        return error->status;
    }
    topic_redefine(change->topic, &change->definition);
    log_apply_retention(change->topic);
    return STATUS_OK;
}

Status log_add_partitions(Log *log, const char *name, int32_t partition_count, LogIntent intent,
                          Error *error) {
    Change change;
    Status status = begin_change(&change, log, name, error);
    if (status == STATUS_OK) {
        status = check_partition_count(name, partition_count, change.definition.partition_count + 1,
                                       error);
    }
    change.definition.partition_count = partition_count;
    if (status == STATUS_OK && intent == LOG_APPLY) {
        status = apply_change(&change, error);
    }
    return end_change(&change, status);
}

Status log_alter_topic(Log *log, const char *name, Properties changes, LogAlterMode mode,
                       LogIntent intent, Error *error) {
    Change change;
    Status status = begin_change(&change, log, name, error);
    if (mode == LOG_RESET_OTHER_SETTINGS) {
        change.definition.settings.count = 0;
    }
    if (status == STATUS_OK) {
        status = change_settings(&change.definition, changes, &change.arena, error);
    }
    if (status == STATUS_OK && intent == LOG_APPLY) {
        status = apply_change(&change, error);
    }
    return end_change(&change, status);
}

static Status delete_topic(LogTopic *topic, Arena *arena, Error *error) {
    Log *log = topic->log;
    if (file_rename(arena_format(arena, "%s/" TOPIC_FILE, topic->directory),
                    arena_format(arena, "%s/" DELETED_FILE, topic->directory),
                    error) != STATUS_OK) {
        return error->status;
    }
    Status status = directory_sync(topic->directory, error);
    pthread_mutex_lock(&log->mutex);
    map_remove(&log->topics, slice_of_string(topic->name));
    topic->is_deleted = true;
    pthread_mutex_unlock(&log->mutex);
    /* Whoever takes one of these locks from now on sees the deletion and writes nothing. */
    for (int32_t i = 0; i < topic->partition_count; i++) {
        Partition *partition = topic_partition(topic, i);
        sync_lock_writer(partition);
        pthread_mutex_unlock(&partition->writer_mutex);
    }
    pthread_mutex_lock(&topic->checkpoint_mutex);
    pthread_mutex_unlock(&topic->checkpoint_mutex);
    topic_announce(topic, LOG_EVERY_PARTITION);
    metadata_remove_topic(topic->directory);
    file_cache_forget_below(log->files, topic->directory);
    log_topic_release(topic);
    return status;
}

Status log_delete_topic(Log *log, const char *name, Error *error) {
    Change change;
    Status status = begin_change(&change, log, name, error);
    if (status == STATUS_OK) {
        status = delete_topic(change.topic, &change.arena, error);
    }
    return end_change(&change, status);
}
