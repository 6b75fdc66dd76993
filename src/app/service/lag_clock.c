#include "app/service/lag_clock.h"

#include <stdlib.h>

typedef struct LagMark LagMark;

static void drop_mark(LagClock *clock, size_t position) {
    free(clock->marks[position].end_offsets);
    clock->count--;
    memmove(clock->marks + position, clock->marks + position + 1,
            (clock->count - position) * sizeof *clock->marks);
}

/* Joins the two neighbours that are closest for their age, so that the error stays a small share of
 * the wait. The later one's records take the earlier time, which can only overstate it. */
static void make_room(LagClock *clock, int64_t now_us) {
    size_t best = 0;
    double best_share = 2;
    for (size_t i = 0; i + 2 < clock->count; i++) {
        const LagMark *mark = &clock->marks[i];
        double share =
            (double)(mark[2].seen_us - mark->seen_us) / (double)MAX_OF(now_us - mark->seen_us, 1);
        if (share < best_share) {
            best = i;
            best_share = share;
        }
    }
    clock->marks[best + 1].seen_us = clock->marks[best].seen_us;
    drop_mark(clock, best);
}

static bool is_archived(const LagMark *mark, const TopicState *topic, const int64_t *positions) {
    for (int32_t i = 0; i < MIN_OF(mark->partition_count, topic->partition_count); i++) {
        if (mark->end_offsets[i] > MAX_OF(positions[i], topic->partitions[i].start_offset)) {
            return false;
        }
    }
    return true;
}

int64_t lag_clock_read(LagClock *clock, const TopicState *topic, const int64_t *positions,
                       int64_t now_us) {
    if (!uuid_equal(clock->incarnation, topic->incarnation)) {
        lag_clock_free(clock);
        clock->incarnation = topic->incarnation;
    }
    if (clock->count == LAG_CLOCK_MARKS) {
        make_room(clock, now_us);
    }
    int64_t *ends = memory_zeroed((size_t)topic->partition_count, sizeof *ends);
    for (int32_t i = 0; i < topic->partition_count; i++) {
        ends[i] = topic->partitions[i].end_offset;
    }
    clock->marks[clock->count++] = (LagMark){now_us, ends, topic->partition_count};
    while (clock->count > 0 && is_archived(&clock->marks[0], topic, positions)) {
        drop_mark(clock, 0);
    }
    return clock->count > 0 ? now_us - clock->marks[0].seen_us : 0;
}

void lag_clock_free(LagClock *clock) {
    while (clock->count > 0) {
        drop_mark(clock, clock->count - 1);
    }
}
