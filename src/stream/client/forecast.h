/* What other retention limits would delete from a partition, found without changing anything.
 *
 * The embedded log lists its segments. Kafka does not, but a fetch never crosses from one segment
 * into the next, so reading a partition's oldest records shows where they end. A broker that stops
 * a fetch early only makes the forecast larger than the truth. */
#pragma once

#include "stream/client/admin.h"
#include "stream/log/retention.h"

typedef struct {
    const char *topic;
    const RetentionPartition *partition; /* from stream_describe_retention, and visible */
    int64_t scan_bytes;                  /* about the most that may be read of it */
} ForecastSubject;

/* One that is damaged or has no leader is not: it may look empty, and hold anything. */
static inline bool partition_is_visible(const TopicState *topic,
                                        const RetentionPartition *partition) {
    return partition->error_code == 0 && (partition->index >= topic->partition_count ||
                                          !topic->partitions[partition->index].is_stopped);
}

/* A partition's records before `next_offset`. */
typedef struct {
    int64_t next_offset;
    int64_t size_bytes;
    int64_t max_timestamp_ms;
} LogHead;

typedef struct {
    LogHead due;                /* past the limits */
    LogHead unheld;             /* what goes at once */
    int64_t first_timestamp_ms; /* if anything does */
    bool is_upper_bound;        /* there was too much to read */
} Forecast;

/* `hold_offset` is the first that retention must keep, or INT64_MAX. */
MUST_CHECK Status stream_forecast_retention(Stream *stream, const ForecastSubject *subject,
                                            RetentionLimits limits, int64_t hold_offset,
                                            Forecast *forecast, Error *error);

/* Whether the records from `offset` on are sure to be no more than `size_bytes`, so that this
 * retention.bytes keeps them wherever the segments end. */
MUST_CHECK Status stream_tail_fits(Stream *stream, const ForecastSubject *subject, int64_t offset,
                                   int64_t size_bytes, bool *fits, Error *error);

/* The limits that a topic would have if it set none of its own. */
MUST_CHECK Status stream_default_limits(Stream *stream, const char *topic, RetentionLimits *limits,
                                        Error *error);
