/* More partitions without losing records: (a) add them, keeping retention.bytes; (b) wait until
 * traffic has spread and nobody needs what the lower limit would delete; (c) lower it.
 *
 * The goal is stored before the topic is touched and removed after, and each step is chosen from
 * what the topic is like, so any worker can go on from wherever another died. A lease makes them
 * take turns. Fault points, with the topic as subject: repartition.recorded, repartition.grown,
 * repartition.waiting, repartition.ready, repartition.lowered. */
#pragma once

#include "jobs/plan/changes.h"
#include "table/catalog/repartitions.h"

#define REPARTITION_WARNING                                                                        \
    "with more partitions, keys will map to other partitions than before, and consumers with "     \
    "auto.offset.reset=latest can skip a new partition's first records"

/* For a goal's limit: whatever keeps the topic's total as it is. */
#define REPARTITION_SCALED INT64_MIN

typedef struct {
    const char *topic;
    int32_t partitions; /* 0 only goes on with what is under way */
    int64_t limit_bytes;
} RepartitionGoal;

typedef enum { REPARTITION_NONE, REPARTITION_WAITING, REPARTITION_DONE } RepartitionStep;

typedef struct {
    RepartitionStep step;
    Repartition state;    /* with REPARTITION_NONE, the topic as it is */
    bool adds_partitions; /* in this call */
    int64_t extra_bytes;  /* that it needs while it waits, over all replicas; -1 without a limit */
} RepartitionOutcome;

/* Takes the steps that can be taken now. STATUS_USAGE for fewer partitions than the topic has;
 * STATUS_CONFLICT if another worker stays busy with the topic. */
MUST_CHECK Status repartition_run(const LiveState *live, const RepartitionGoal *goal, Arena *arena,
                                  RepartitionOutcome *outcome, Error *error);
/* What that would give. Changes nothing. */
MUST_CHECK Status repartition_foresee(const LiveState *live, const RepartitionGoal *goal,
                                      Arena *arena, RepartitionOutcome *outcome, Error *error);
/* Forgets the topic's repartition, if it has one, and leaves the topic as it is. */
MUST_CHECK Status repartition_cancel(Catalog *catalog, const char *topic, Error *error);

/* For `serve`: advances every repartition that no other worker is busy with, and logs failures.
 * Gives how long to pause before the next call. With none under way it only reads the catalog. */
int64_t repartitions_advance(const LiveState *live);

/* "retention.bytes stays ... until ..." */
const char *repartition_waiting_text(const RepartitionOutcome *outcome, Arena *arena);
/* A partition's limit as a topic's, stopping at INT64_MAX, and the reverse. */
int64_t repartition_total_bytes(int64_t limit_bytes, int64_t partitions);
int64_t repartition_share_bytes(int64_t total_bytes, int32_t partitions);
