#include "format/decode/rescue_tally.h"

#include <stdlib.h>

#include "base/text.h"

void rescue_tally_free(RescueTally *tally) {
    map_free(&tally->counters);
    free(tally->pending);
    arena_free(&tally->arena);
}

RescueCounter *rescue_tally_counter(RescueTally *tally, Slice path) {
    RescueCounter *counter = map_get(&tally->counters, path);
    if (counter != NULL) {
        return counter;
    }
    if (tally->counters.count == RESCUE_TALLY_MAX_PATHS || path.size > KIB) {
        return &tally->others;
    }
    Buffer printable = {0};
    text_append_printable(&printable, path);
    counter = arena_zeroed(&tally->arena, 1, sizeof *counter);
    counter->path = arena_copy(&tally->arena, buffer_slice(&printable));
    buffer_free(&printable);
    map_put(&tally->counters, path, counter);
    return counter;
}

void rescue_tally_add_pending(RescueTally *tally, RescueCounter *counter) {
    tally->pending = memory_grow(tally->pending, &tally->pending_capacity, tally->pending_count + 1,
                                 sizeof(RescueCounter *));
    tally->pending[tally->pending_count++] = counter;
}

void rescue_tally_keep_pending(RescueTally *tally) {
    while (tally->pending_count > 0) {
        tally->pending[--tally->pending_count]->count++;
    }
}

size_t rescue_tally_take(RescueTally *tally, Arena *arena, RescueCounter **counters) {
    *counters = arena_zeroed(arena, tally->counters.count + 1, sizeof **counters);
    size_t count = 0;
    size_t cursor = 0;
    for (RescueCounter *counter = &tally->others; counter != NULL;
         counter = map_next(&tally->counters, &cursor)) {
        if (counter->count > 0) {
            (*counters)[count++] =
                (RescueCounter){arena_string(arena, counter->path), counter->count};
        }
        counter->count = 0;
    }
    return count;
}
