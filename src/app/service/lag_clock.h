/* How long a table's oldest unarchived record has waited. Records' timestamps are their producers'
 * and may be anything, so this goes by when the topic was first seen to have the record. */
#pragma once

#include "stream/client/stream.h"

enum { LAG_CLOCK_MARKS = 32 };

/* A zeroed one is ready. */
typedef struct {
    Uuid incarnation;
    /* The oldest first, and none that is wholly archived. */
    struct LagMark {
        int64_t seen_us;
        int64_t *end_offsets;
        int32_t partition_count;
    } marks[LAG_CLOCK_MARKS];
    size_t count;
} LagClock;

/* Notes the topic's ends, and gives the wait. `positions` has the table's next offsets. */
int64_t lag_clock_read(LagClock *clock, const TopicState *topic, const int64_t *positions,
                       int64_t now_us);
void lag_clock_free(LagClock *clock);
