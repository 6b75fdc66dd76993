#include "stream/log/topic.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "stream/log/holds.h"
#include "stream/log/partition.h"
#include "stream/log/read.h"

LogTopic *topic_new(Log *log, const char *directory, const TopicDefinition *definition) {
    LogTopic *topic = memory_zeroed(1, sizeof *topic);
    topic->log = log;
    topic->name = string_copy(definition->name);
    topic->directory = string_copy(directory);
    topic->incarnation = definition->incarnation;
    topic->reference_count = 1;
    pthread_mutex_init(&topic->checkpoint_mutex, NULL);
    pthread_mutex_init(&topic->mutex, NULL);
    pthread_cond_init(&topic->changed, NULL);
    topic_redefine(topic, definition);
    return topic;
}

void topic_redefine(LogTopic *topic, const TopicDefinition *definition) {
    Arena arena = {0};
    Properties list = topic_settings_merge(definition->settings, (Properties){0}, &arena);
    TopicSettings settings;
    Error error;
    ASSERT(topic_settings_parse(list, &settings, &error) == STATUS_OK);
    if (settings.min_insync_replicas == 0) {
        settings.min_insync_replicas = topic->log->options.min_insync_replicas;
    }

    /* New settings may name new holders, so retention must never see them with the old holds. */
    pthread_mutex_lock(&topic->log->holds_mutex);
    pthread_mutex_lock(&topic->mutex);
    holds_free(topic->holds);
    topic->holds = NULL;
    arena_free(&topic->settings_arena);
    topic->settings_arena = arena;
    topic->setting_list = list;
    topic->settings = settings;
    topic->partitions =
        memory_resize(topic->partitions, (size_t)definition->partition_count, sizeof(Partition *));
    for (int32_t i = topic->partition_count; i < definition->partition_count; i++) {
        topic->partitions[i] = partition_new(topic, i);
    }
    topic->partition_count = definition->partition_count;
    topic->version++;
    pthread_cond_broadcast(&topic->changed);
    pthread_mutex_unlock(&topic->mutex);
    pthread_mutex_unlock(&topic->log->holds_mutex);
}

LogTopic *log_topic_retain(LogTopic *topic) {
    topic->reference_count++;
    return topic;
}

void log_topic_release(LogTopic *topic) {
    if (topic == NULL || --topic->reference_count > 0) {
        return;
    }
    for (int32_t i = 0; i < topic->partition_count; i++) {
        partition_free(topic->partitions[i]);
    }
    holds_free(topic->holds);
    arena_free(&topic->settings_arena);
    pthread_cond_destroy(&topic->changed);
    pthread_mutex_destroy(&topic->mutex);
    pthread_mutex_destroy(&topic->checkpoint_mutex);
    free(topic->partitions);
    free(topic->directory);
    free(topic->name);
    free(topic);
}

const char *log_topic_name(const LogTopic *topic) {
    return topic->name;
}

Uuid log_topic_incarnation(const LogTopic *topic) {
    return topic->incarnation;
}

int32_t log_topic_partition_count(const LogTopic *topic) {
    return topic->partition_count;
}

bool log_topic_is_deleted(const LogTopic *topic) {
    return topic->is_deleted;
}

Properties log_topic_settings(LogTopic *topic, Arena *arena) {
    pthread_mutex_lock(&topic->mutex);
    Properties list = topic_settings_merge(topic->setting_list, (Properties){0}, arena);
    pthread_mutex_unlock(&topic->mutex);
    return list;
}

Status topic_not_found(const char *name, Error *error) {
    return error_set(error, STATUS_NOT_FOUND, "topic \"%s\" does not exist",
                     text_excerpt(slice_of_string(name)).text);
}

Partition *topic_partition(LogTopic *topic, int32_t index) {
    pthread_mutex_lock(&topic->mutex);
    Partition *partition = topic->partitions[index];
    pthread_mutex_unlock(&topic->mutex);
    return partition;
}

Status topic_find_partition(LogTopic *topic, int32_t index, Partition **partition, Error *error) {
    if (topic->is_deleted) {
        return topic_not_found(topic->name, error);
    }
    if (index < 0 || index >= topic->partition_count) {
        return error_set(error, STATUS_NOT_FOUND, "topic \"%s\" has no partition %d", topic->name,
                         index);
    }
    *partition = topic_partition(topic, index);
    return STATUS_OK;
}

void topic_announce(LogTopic *topic, int32_t partition) {
    pthread_mutex_lock(&topic->mutex);
    topic->version++;
    pthread_cond_broadcast(&topic->changed);
    pthread_mutex_unlock(&topic->mutex);
    Log *log = topic->log;
    pthread_mutex_lock(&log->listener_mutex);
    if (log->listener != NULL) {
        log->listener(log->listener_context, topic, partition);
    }
    pthread_mutex_unlock(&log->listener_mutex);
}

uint64_t log_topic_version(LogTopic *topic) {
    pthread_mutex_lock(&topic->mutex);
    uint64_t version = topic->version;
    pthread_mutex_unlock(&topic->mutex);
    return version;
}

bool log_topic_wait(LogTopic *topic, uint64_t version, int64_t timeout_us) {
    int64_t start_us = clock_steady_us();
    pthread_mutex_lock(&topic->mutex);
    for (int64_t left_us = timeout_us; topic->version == version && left_us > 0;
         left_us = timeout_us - (clock_steady_us() - start_us)) {
        thread_wait_for(&topic->changed, &topic->mutex, MIN_OF(left_us, US_PER_HOUR));
    }
    bool has_changed = topic->version != version;
    pthread_mutex_unlock(&topic->mutex);
    return has_changed;
}
