#include "base/counters.h"

#include <pthread.h>

#include "base/map.h"

enum { MAX_LABELS = 4096 };

typedef struct {
    Map by_label;
    CounterValue **values;
    size_t count;
    size_t capacity;
} Family;

const int64_t timer_bounds_us[TIMER_BOUND_COUNT] = {
    250, 1000, 2500, 5000, 10000, 25000, 100000, 250000, 1000000, 2500000, 10000000, 60000000};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Arena memory; /* lasts as long as the process */
static Family families[COUNTER_COUNT];
static TimerValues timers[TIMER_COUNT];

static CounterValue *find_or_add(Family *family, const char *label) {
    CounterValue *value = map_get(&family->by_label, slice_of_string(label));
    if (value == NULL && family->count >= MAX_LABELS) {
        label = "_other";
        value = map_get(&family->by_label, slice_of_string(label));
    }
    if (value == NULL) {
        value = arena_zeroed(&memory, 1, sizeof *value);
        value->label = arena_string(&memory, label);
        map_put(&family->by_label, slice_of_string(label), value);
        family->values = arena_grow(&memory, family->values, &family->capacity, family->count + 1,
                                    sizeof(CounterValue *));
        family->values[family->count++] = value;
    }
    return value;
}

void counter_add(Counter counter, const char *label, int64_t amount) {
    pthread_mutex_lock(&mutex);
    find_or_add(&families[counter], label)->value += amount;
    pthread_mutex_unlock(&mutex);
}

CounterValues counter_read(Counter counter, Arena *arena) {
    const Family *family = &families[counter];
    pthread_mutex_lock(&mutex);
    size_t count = family->count;
    CounterValue *items = arena_zeroed(arena, count + 1, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        items[i] = *family->values[i];
    }
    pthread_mutex_unlock(&mutex);
    return (CounterValues){items, count};
}

void timer_record(Timer timer, int64_t duration_us) {
    size_t bucket = 0;
    while (bucket < TIMER_BOUND_COUNT && duration_us > timer_bounds_us[bucket]) {
        bucket++;
    }
    pthread_mutex_lock(&mutex);
    timers[timer].counts[bucket]++;
    timers[timer].total_us += duration_us;
    pthread_mutex_unlock(&mutex);
}

TimerValues timer_read(Timer timer) {
    pthread_mutex_lock(&mutex);
    TimerValues values = timers[timer];
    pthread_mutex_unlock(&mutex);
    return values;
}
