/* A topic as varve.yaml or `topic create` describes it. */
#pragma once

#include "config/property.h"
#include "config/topic_name.h"

/* The traffic to plan for until there is some to measure. Each is 0 where it is not given. */
typedef struct {
    int64_t bytes_per_second;
    int64_t record_bytes;
    int32_t consumers;
} ExpectedTraffic;

typedef struct {
    const char *name;
    int32_t partitions;         /* 0 for the broker's default */
    int32_t replication_factor; /* 0 for the broker's default */
    bool is_managed;            /* false: someone else's, never created or changed */
    PropertyList kafka;         /* as a broker takes them: plain bytes and milliseconds */
    PropertyList producer;      /* librdkafka settings for `produce` */
    ExpectedTraffic expect;
    const char *derived_from; /* the topic that this one is a copy of; or NULL */
    bool is_loss_tolerant;
    const char *origin; /* "varve.yaml:12", for messages; or NULL */
} TopicDefinition;

/* Turns what a user wrote into what a broker takes: retention.bytes=2GiB into plain bytes, and
 * retention.hours=24 into retention.ms. STATUS_USAGE for a bad value, or for a name that is no
 * topic setting, with the nearest as a hint. */
MUST_CHECK Status topic_property_translate(Property written, Arena *arena, Property *translated,
                                           Error *error);

/* How the broker learns what a topic that a client asks for is to be like. `find` is called on any
 * thread, and leaves the two as they are for a topic that is not configured. */
typedef struct {
    void (*find)(void *context, const char *topic, Arena *arena, int32_t *partition_count,
                 Properties *settings);
    void *context;
} TopicPresets;
