/* Administering topics. Every call is a Kafka request, whichever driver the stream has. A topic
 * that does not exist gives STATUS_NOT_FOUND, and a refused name or setting STATUS_USAGE. */
#pragma once

#include "stream/client/stream.h"
#include "stream/wire/messages_cluster.h"

/* Fails unless a broker answers and lets this user in. */
MUST_CHECK Status stream_check_reachable(Stream *stream, Error *error);

typedef struct {
    const char *name;
    int32_t partition_count;
    int32_t replica_count;
} TopicSummary;

typedef struct {
    const TopicSummary *items; /* by name */
    size_t count;
} TopicSummaries;

MUST_CHECK Status stream_list_topics(Stream *stream, Arena *arena, TopicSummaries *topics,
                                     Error *error);

typedef struct {
    const char *name;
    int32_t partition_count; /* 0: the broker's default */
    int32_t replica_count;   /* 0: the broker's default */
    Properties settings;     /* in Kafka's own units: bytes and milliseconds */
    bool only_checks;        /* the broker says whether it would agree, and makes nothing */
} NewTopic;

/* STATUS_EXISTS, changing nothing, if the name is taken. */
MUST_CHECK Status stream_create_topic(Stream *stream, const NewTopic *topic, Error *error);
MUST_CHECK Status stream_delete_topic(Stream *stream, const char *topic, Error *error);
/* With ADMIN_CHECK_ONLY the broker says whether it would agree, and changes nothing. */
typedef enum { ADMIN_APPLY, ADMIN_CHECK_ONLY } AdminIntent;

/* Adds partitions until there are `partition_count`. */
MUST_CHECK Status stream_grow_topic(Stream *stream, const char *topic, int32_t partition_count,
                                    AdminIntent intent, Error *error);

typedef struct {
    const char *name;
    const char *value;
    bool is_default; /* not set on the topic itself */
} TopicSettingValue;

typedef struct {
    const TopicSettingValue *items; /* by name */
    size_t count;
} TopicSettingValues;

MUST_CHECK Status stream_describe_topic(Stream *stream, const char *topic, Arena *arena,
                                        TopicSettingValues *settings, Error *error);
/* The brokers' own settings: those of one, which stands for all. */
MUST_CHECK Status stream_describe_broker(Stream *stream, Arena *arena, TopicSettingValues *settings,
                                         Error *error);
/* The value of the setting `name`, or NULL. */
const char *topic_setting_value(TopicSettingValues settings, const char *name);
/* Changes these settings and no others. A NULL value brings back the default. A segment size or
 * age that follows from a retention limit goes on following it. */
MUST_CHECK Status stream_alter_topic(Stream *stream, const char *topic, Properties changes,
                                     AdminIntent intent, Error *error);

/* A partition each: its size, what retention is doing to it and who holds it. Kafka does not
 * tell `limit` or `segment_count` (-1), its `oldest_arrival_ms` is the first record's timestamp,
 * and sizes are estimated if it will not describe its log directories. */
MUST_CHECK Status stream_describe_retention(Stream *stream, const char *topic, Arena *arena,
                                            DescribeRetentionResponse *retention, Error *error);

/* A wait for what the producers of one name have sent to a partition. */
typedef struct {
    const char *topic;
    int32_t partition;
    const char *producer_name; /* as in ProducerOptions */
    bool has_begun;            /* these two are the driver's, and begin as zero */
    int64_t end_offset;
} Settling;

/* STATUS_OK if all of it can be read by now, or never will be. STATUS_CONFLICT, with the reason, if
 * that is not sure yet: ask again. Any such producer that is still running may be stopped. */
MUST_CHECK Status stream_check_settled(Stream *stream, Settling *settling, Error *error);
