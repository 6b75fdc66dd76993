/* A log with one topic, "t", and blocking ways to write to it and check it. Nothing happens by
 * timer. Each record's value starts with a tag, which most tests make equal to its offset. */
#pragma once

#include <semaphore.h>

#include "stream/log/append.h"
#include "stream/log/read.h"
#include "stream/log/retention.h"
#include "stream/wire/batch_builder.h"
#include "support/testing.h"

#define SETTINGS(...)                                                                              \
    ((Properties){(Property[]){__VA_ARGS__}, sizeof((Property[]){__VA_ARGS__}) / sizeof(Property)})
#define NO_SETTINGS ((Properties){0})

typedef struct {
    LogOptions options;
    Log *log;
    LogTopic *topic; /* NULL if there is no "t" */
    Arena arena;
    /* What the hold sources say, for every partition. A table holds nothing at INT64_MAX. */
    _Atomic int64_t table_offset;
    _Atomic int64_t group_offset;
    _Atomic bool is_catalog_down;
} Rig;

/* For tests that sync thousands of times: puts scratch directories in memory where it can. */
void rig_prefer_memory(void);

/* Prepares `options`, without opening. */
void rig_init(Rig *rig, const char *directory);
MUST_CHECK Status rig_try_open(Rig *rig, Error *error);
void rig_open(Rig *rig);
void rig_close(Rig *rig);
void rig_restart(Rig *rig);
/* Opens a new log and creates "t". */
void rig_start(Rig *rig, const char *directory, int32_t partition_count, Properties settings);
/* Closes the log if it is open. */
void rig_free(Rig *rig);

/* Of a file in the topic's directory, such as "0/00000000000000000000.log". */
const char *rig_path(Rig *rig, const char *name);
size_t rig_count_files(Rig *rig, const char *suffix);

typedef struct {
    int32_t partition;
    int64_t tag;          /* of the first record; the others count on */
    int32_t record_count; /* default 1 */
    size_t value_bytes;   /* default 100 */
    int64_t timestamp_ms;
    bool skips_sync;
    int64_t producer_id; /* 0: not idempotent */
    int16_t producer_epoch;
    int32_t sequence;
} Sending;

typedef struct {
    LogAppend append;
    Buffer batch;
    sem_t is_done;
} Flight;

/* Starts appending the caller's `flight->batch`, or with rig_launch one that it builds. */
void rig_launch_built(Rig *rig, Flight *flight, int32_t partition, bool waits_for_sync);
void rig_launch(Rig *rig, Flight *flight, Sending sending);
LogAppend rig_await(Flight *flight);
LogAppend rig_send(Rig *rig, Sending sending);
/* Appends batches of one record of 100 bytes (170 in all) to partition 0, tagged with their
 * offsets. */
enum { RIG_BATCH_BYTES = 170 };
void rig_fill(Rig *rig, int64_t batch_count);

LogOffsets rig_offsets(Rig *rig, int32_t partition);
PartitionFacts rig_facts(Rig *rig, int32_t partition);
/* Reads the whole partition, checks that each tag is its offset, and gives its range. */
LogOffsets rig_check(Rig *rig, int32_t partition);
