/* One look at the topics and tables, from which the metrics and the history are made. */
#pragma once

#include "app/service/health.h"

typedef struct {
    const char *name;
    int64_t partition_count;
    int64_t end_offsets; /* their sum: the records that it has ever been given */
    int64_t records;     /* like the sum and the size, -1 while a partition is down */
    int64_t size_bytes;
    int64_t held_bytes;
    int64_t oldest_age_us;
    int64_t refusing_partitions;
} TopicReading;

typedef struct {
    int64_t time_us;
    bool is_catalog_up; /* without it, `health` is empty */
    bool is_stream_up;
    Health health;
    int64_t *lag_us; /* for each of health.tables; -1 until whoever keeps the clocks fills it in */
    int64_t *retention_left_us; /* likewise; -1 if unknown, or if retention is no threat */
    TopicReading *topics;
    size_t topic_count;
} Reading;

/* A Kafka cluster may have thousands of other people's topics, so there it covers only those that
 * the settings or the tables name. */
Reading reading_take(Workspace *workspace, Arena *arena);
