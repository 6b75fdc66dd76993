/* What a topic's settings cost and keep, by the formulae in docs/retention-and-sizing.md. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For a limit that is off, and for a result that has no bound. */
enum { SIZING_NONE = -1 };

/* How a broker goes about retention. */
typedef struct {
    bool can_hold;             /* retention waits for tables and named groups */
    bool fits_segments;        /* to the retention limits, where the topic does not set them */
    bool checks_size_on_write; /* and otherwise once per interval, as it does age */
    int64_t check_interval_ms;
    int64_t delete_delay_ms; /* from leaving the topic to leaving the disk */
    double index_share;      /* of a segment's size */
} LogHabits;

/* With each broker's defaults. */
extern const LogHabits embedded_log_habits, kafka_log_habits;

typedef struct {
    LogHabits habits;
    int32_t partitions;
    int32_t replicas;
    int64_t retention_bytes; /* of a partition, or SIZING_NONE */
    int64_t retention_ms;    /* or SIZING_NONE */
    int64_t segment_bytes;   /* 0: as Varve fits it to the limit */
    int64_t segment_ms;      /* the same */
    int64_t max_batch_bytes; /* max.message.bytes; 0: the default */
    double bytes_per_second; /* into the whole topic, as stored; 0 if unknown */
    double busiest_share;    /* of that, for the busiest partition; 0: all alike */
} SizingInput;

typedef enum { LIMITED_BY_NOTHING, LIMITED_BY_BYTES, LIMITED_BY_TIME } LimitedBy;

/* Times are those of the busiest partition. */
typedef struct {
    /* The most disk that all copies can take, holds aside. SIZING_NONE without retention.bytes. */
    int64_t max_bytes;
    /* Besides retention.bytes, one copy of one partition has these in that bound. */
    int64_t segment_bytes;
    int64_t late_bytes; /* arrive before a deletion that is due has happened */
    int64_t index_bytes;
    bool lacks_late_bytes; /* they depend on the rate, which is unknown */

    /* The most that it takes at this rate. SIZING_NONE if that is unknown, or grows for ever. */
    int64_t full_bytes;
    /* Without a rate, the time limit if there is one. */
    LimitedBy limited_by;
    /* How long a record is sure to stay. SIZING_NONE: for ever, or by bytes at an unknown rate. */
    double retention_seconds;
    /* Once the topic is full, its oldest record's age goes from `retention_seconds` to this. */
    double oldest_seconds;
    /* The retention.bytes that holds retention_ms of traffic, or SIZING_NONE. */
    int64_t bytes_for_time;
} Sizing;

Sizing sizing_compute(const SizingInput *given);
/* The retention.bytes that holds `seconds` of traffic, rounded up to two digits. */
int64_t sizing_bytes_for(const SizingInput *given, double seconds);
/* "bytes" or "time"; NULL for LIMITED_BY_NOTHING. */
const char *limited_by_name(LimitedBy limit);
/* The sum of two sizes, stopping at INT64_MAX. */
int64_t sizing_add(int64_t a_bytes, int64_t b_bytes);

typedef struct {
    double seconds;        /* since the topic was empty */
    int64_t size_bytes;    /* on disk, all copies */
    double oldest_seconds; /* the age of the oldest record */
} SizingPoint;

/* What happens to an empty topic under a steady, even load: fills `count` points, at least two,
 * evenly from 0 to `span_seconds`. A span of 0 picks one that shows the topic filling and full. */
void sizing_curve(const SizingInput *given, double span_seconds, SizingPoint *points, size_t count);
