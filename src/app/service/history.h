/* The last hour of a server's traffic and lag, for charts. It is kept in memory alone. */
#pragma once

#include "base/arena.h"
#include "base/clock.h"

#define HISTORY_STEP_US (5 * US_PER_SECOND)
enum { HISTORY_LENGTH = 720 };

/* Over all topics and tables. A rate is the mean since the sample before. */
typedef struct {
    int64_t time_us;
    double records_per_second;  /* into the topics */
    double bytes_per_second;    /* into the embedded log; 0 on Kafka */
    double archived_per_second; /* records that the tables have committed */
    int64_t lag_records;
    int64_t lag_us; /* the worst table's */
    int64_t topic_bytes;
    int64_t table_bytes;
} HistorySample;

typedef struct {
    const HistorySample *items; /* the oldest first */
    size_t count;
} HistorySamples;

/* A zeroed one is empty. */
typedef struct {
    HistorySample ring[HISTORY_LENGTH];
    size_t added;
} History;

void history_add(History *history, HistorySample sample);
HistorySamples history_copy(const History *history, Arena *arena);
