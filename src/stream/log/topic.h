/* The inside of a LogTopic, for this folder only. */
#pragma once

#include "stream/log/log_state.h"

typedef struct Partition Partition;

/* What topic.json holds. */
typedef struct {
    const char *name;
    Uuid incarnation;
    int32_t partition_count;
    Properties settings;
} TopicDefinition;

struct LogTopic {
    Log *log;
    char *name;
    char *directory;
    Uuid incarnation;
    atomic_size_t reference_count;
    atomic_bool is_deleted;
    atomic_bool has_collected_holds; /* and has checked its partitions against them */
    _Atomic int32_t partition_count;

    pthread_mutex_t checkpoint_mutex;
    bool is_checkpoint_damaged; /* so it is left as it is; fixed once the log is open */
    bool is_checkpoint_failing;

    pthread_mutex_t mutex; /* guards what follows, and the state of every partition */
    pthread_cond_t changed;
    uint64_t version;
    Partition **partitions;
    Arena settings_arena;
    Properties setting_list;
    TopicSettings settings;
    LogHolds *holds;            /* as last collected, or NULL */
    const Partition *most_held; /* the one with the most held_bytes, or NULL before any has some */
    bool is_checkpoint_stale;
};

/* With one reference and empty partitions. The definition must be valid. Touches no file. */
LogTopic *topic_new(Log *log, const char *directory, const TopicDefinition *definition);
/* Takes on the definition's settings and any further partitions. */
void topic_redefine(LogTopic *topic, const TopicDefinition *definition);

Status topic_not_found(const char *name, Error *error);
/* A partition lives as long as its topic. STATUS_NOT_FOUND once that is deleted. */
MUST_CHECK Status topic_find_partition(LogTopic *topic, int32_t index, Partition **partition,
                                       Error *error);
Partition *topic_partition(LogTopic *topic, int32_t index);

/* Wakes waiting readers and tells the listener. */
void topic_announce(LogTopic *topic, int32_t partition);
