/* What the log deletes, and what holds it back. docs/retention-and-sizing.md has the rules. */
#pragma once

#include "stream/log/log.h"
#include "stream/wire/segment_facts.h"

/* retention.bytes and retention.ms; -1 switches one off. */
typedef struct {
    int64_t size_bytes;
    int64_t age_ms;
} RetentionLimits;

/* The rule, which is Kafka's too: whether a partition's oldest segment goes, given its age and what
 * would remain without it. */
bool retention_takes(RetentionLimits limits, int64_t remaining_bytes, int64_t age_ms);

/* Where the log learns how far a group named in `retention.hold.groups` has come. It is called as a
 * TableHoldSource is. `offsets` has an entry for each partition, preset to -1, which holds
 * everything; `collect` overwrites those that the group has committed. */
typedef struct {
    Status (*collect)(void *context, const LogTopic *topic, const char *group, int64_t *offsets,
                      int32_t partition_count, Error *error);
    void *context;
} GroupHoldSource;

/* Blocks until the previous source is no longer in use. While there is none (a zeroed source, as
 * after log_open), such groups hold everything. */
void log_set_group_holds(Log *log, GroupHoldSource source);

/* Blocks. Asks for the topic's holds afresh and deletes what is due. No deletion that began
 * earlier is still under way when it returns, so call it once a new table holds the topic and
 * before reading the offsets that the table starts from. */
void log_apply_retention(LogTopic *topic);

/* Blocks. Moves the start offset up to `offset` (-1: the high watermark), durably, and gives the
 * start offset that results. STATUS_INVALID past the high watermark; STATUS_CONFLICT, naming the
 * holder and changing nothing, past a hold. */
MUST_CHECK Status log_delete_records(LogTopic *topic, int32_t partition, int64_t offset,
                                     int64_t *start_offset, Error *error);

/* Blocks. STATUS_CONFLICT, naming a holder, if the topic has records that a table still needs. */
MUST_CHECK Status log_check_archived(LogTopic *topic, Error *error);

/* Whether a segment of the topic is due for deletion and only tables hold it, so that a flush would
 * free it. As of the last append or the last second. */
bool log_topic_waits_for_table(LogTopic *topic);

typedef enum { RETENTION_LIMIT_NONE, RETENTION_LIMIT_SIZE, RETENTION_LIMIT_TIME } RetentionLimit;

enum { LOG_HOLDER_BYTES = 320, LOG_PROBLEM_BYTES = 512 };

typedef struct {
    int64_t start_offset;
    int64_t end_offset;
    uint64_t size_bytes; /* of its segments, without their indexes */
    size_t segment_count;
    int64_t oldest_arrival_ms;       /* of the oldest segment's first batch; -1 if empty */
    RetentionLimit limit;            /* the one that is reached first at the rate so far */
    char holder[LOG_HOLDER_BYTES];   /* the one furthest behind: "table events", "group billing"; or
                                        empty */
    int64_t hold_offset;             /* the first offset that the holder needs; or -1 */
    uint64_t held_bytes;             /* due for deletion, but held */
    char problem[LOG_PROBLEM_BYTES]; /* why producers are refused; or empty */
} PartitionFacts;

/* Holds are as last asked for: log_apply_retention brings them up to date. */
MUST_CHECK Status log_partition_facts(LogTopic *topic, int32_t partition, PartitionFacts *facts,
                                      Error *error);

enum { SEGMENT_LISTING_MAX = 1000 };

/* The first SEGMENT_LISTING_MAX segments that end after `offset`, oldest first. */
MUST_CHECK Status log_list_segments(LogTopic *topic, int32_t partition, int64_t offset,
                                    Arena *arena, SegmentListing *listing, Error *error);
