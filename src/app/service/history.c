#include "app/service/history.h"

void history_add(History *history, HistorySample sample) {
    history->ring[history->added++ % HISTORY_LENGTH] = sample;
}

HistorySamples history_copy(const History *history, Arena *arena) {
    size_t count = MIN_OF(history->added, (size_t)HISTORY_LENGTH);
    HistorySample *items = arena_zeroed(arena, count + 1, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        items[i] = history->ring[(history->added - count + i) % HISTORY_LENGTH];
    }
    return (HistorySamples){items, count};
}
