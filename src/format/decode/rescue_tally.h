/* Counts, by field, the values that went to `_rest`. A zeroed tally is ready. */
#pragma once

#include "base/arena.h"
#include "base/map.h"

enum { RESCUE_TALLY_MAX_PATHS = 1000 };

typedef struct {
    const char *path; /* printable; NULL for all the fields that came too late to be named */
    int64_t count;
} RescueCounter;

typedef struct {
    Map counters;
    RescueCounter others;
    RescueCounter **pending; /* of the record in hand, which may yet be rejected */
    size_t pending_count;
    size_t pending_capacity;
    Arena arena;
} RescueTally;

void rescue_tally_free(RescueTally *tally);
/* Lasts as long as the tally. */
RescueCounter *rescue_tally_counter(RescueTally *tally, Slice path);
void rescue_tally_add_pending(RescueTally *tally, RescueCounter *counter);
void rescue_tally_keep_pending(RescueTally *tally);
/* Copies the counters that are not zero into `arena`, zeroes them, and returns how many. */
size_t rescue_tally_take(RescueTally *tally, Arena *arena, RescueCounter **counters);
