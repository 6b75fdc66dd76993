/* A topic's name and settings: which are valid, their defaults, and what follows from them. */
#pragma once

#include "base/arena.h"
#include "config/property.h"
#include "config/topic_name.h"

enum { TOPIC_MAX_PARTITIONS = 10000, TOPIC_DEFAULT_MAX_MESSAGE_BYTES = 1048588 };

/* The values in effect. -1 switches a limit off. */
typedef struct {
    int64_t retention_bytes;
    int64_t retention_ms;
    int64_t segment_bytes;
    int64_t segment_ms;
    int64_t hold_bytes; /* how far a hold may take a partition past its retention */
    int64_t max_message_bytes;
    int64_t min_insync_replicas; /* 0: the log's default */
    bool has_append_time;
} TopicSettings;

/* STATUS_USAGE for an unknown name, a bad value, or something the embedded log does not do, such as
 * compaction. */
MUST_CHECK Status topic_settings_parse(Properties list, TopicSettings *settings, Error *error);
/* `base` with `changes` applied, copied into `arena`. `retention.hours` becomes `retention.ms`. */
Properties topic_settings_merge(Properties base, Properties changes, Arena *arena);

/* The segment size and age that go with a retention limit (or -1) when they are not set: a tenth.
 */
int64_t topic_segment_bytes_for(int64_t retention_bytes);
int64_t topic_segment_ms_for(int64_t retention_ms);

typedef enum {
    SETTING_BOOLEAN,
    SETTING_STRING,
    SETTING_INT,
    SETTING_LONG,
    SETTING_DOUBLE,
    SETTING_LIST
} SettingType;

typedef struct {
    const char *name;
    const char *value; /* in effect */
    SettingType type;
    bool is_set; /* on the topic, rather than a default or derived */
} SettingDescription;

typedef struct {
    const SettingDescription *items;
    size_t count;
} SettingDescriptions;

/* Every setting of a topic that has the valid `list`, in order of name. */
SettingDescriptions topic_settings_describe(Properties list, int32_t default_min_insync_replicas,
                                            Arena *arena);
