#include "app/service/monitor.h"

#include <stdlib.h>

#include "app/service/lag_clock.h"
#include "app/service/metrics.h"
#include "base/counters.h"
#include "base/fault.h"
#include "base/map.h"
#include "base/thread.h"

/* A total that only grows, unless what it counts is made anew. It is -1 while unknown. */
typedef struct {
    int64_t total;
    LagClock clock; /* of a table */
} Tracked;

struct Monitor {
    pthread_t thread;

    pthread_mutex_t looking; /* guards these, for the length of a look */
    Workspace *workspace;
    Map tracked;        /* by "topic NAME" and "table NAME" */
    int64_t records_in; /* since the last sample, as is the next */
    int64_t records_archived;
    int64_t sampled_bytes_in;
    int64_t sampled_us;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    uint64_t looks_begun;
    uint64_t looks_ended;
    bool is_look_wanted;
    bool is_stopping;
    Buffer metrics;
    History history;
};

static void forget_all(Map *tracked) {
    size_t cursor = 0;
    for (Tracked *each = map_next(tracked, &cursor); each != NULL;
         each = map_next(tracked, &cursor)) {
        lag_clock_free(&each->clock);
        free(each);
    }
    map_free(tracked);
}

/* Moves the entry from the last look's map to `kept`, and adds its growth to `*growth`. */
static Tracked *track(Monitor *monitor, Map *kept, const char *key, int64_t total,
                      int64_t *growth) {
    Tracked *entry = map_remove(&monitor->tracked, slice_of_string(key));
    if (entry == NULL) {
        entry = memory_zeroed(1, sizeof *entry);
        entry->total = monitor->sampled_us == 0 ? total : 0;
    }
    *growth += entry->total < 0 ? 0 : MAX_OF(total - entry->total, 0);
    entry->total = total;
    map_put(kept, slice_of_string(key), entry);
    return entry;
}

/* Fills in the reading's lags in time. */
static void track_all(Monitor *monitor, Reading *reading, Arena *arena) {
    Map kept = {0};
    for (size_t i = 0; i < reading->topic_count; i++) {
        const TopicReading *topic = &reading->topics[i];
        track(monitor, &kept, arena_format(arena, "topic %s", topic->name), topic->end_offsets,
              &monitor->records_in);
    }
    for (size_t i = 0; i < reading->health.table_count; i++) {
        const TableHealth *table = &reading->health.tables[i];
        Tracked *entry =
            track(monitor, &kept, arena_format(arena, "table %s", table->table->definition.name),
                  table->archived_records + table->rejected_records, &monitor->records_archived);
        if (table->lag >= 0) {
            reading->lag_us[i] =
                lag_clock_read(&entry->clock, &table->topic, table->positions, clock_steady_us());
        }
    }
    forget_all(&monitor->tracked);
    monitor->tracked = kept;
}

static HistorySample take_sample(Monitor *monitor, const Reading *reading, Arena *arena) {
    CounterValues produced = counter_read(COUNTER_PRODUCED_BYTES, arena);
    int64_t bytes_in = 0;
    for (size_t i = 0; i < produced.count; i++) {
        bytes_in += produced.items[i].value;
    }
    int64_t now_us = clock_steady_us();
    double per_second = monitor->sampled_us == 0
                            ? 0
                            : (double)US_PER_SECOND / (double)(now_us - monitor->sampled_us);
    HistorySample sample = {
        .time_us = reading->time_us,
        .records_per_second = (double)monitor->records_in * per_second,
        .bytes_per_second = (double)(bytes_in - monitor->sampled_bytes_in) * per_second,
        .archived_per_second = (double)monitor->records_archived * per_second,
    };
    for (size_t i = 0; i < reading->topic_count; i++) {
        sample.topic_bytes += MAX_OF(reading->topics[i].size_bytes, 0);
    }
    for (size_t i = 0; i < reading->health.table_count; i++) {
        sample.table_bytes += (int64_t)reading->health.tables[i].totals.size_bytes;
        sample.lag_records += MAX_OF(reading->health.tables[i].lag, 0);
        sample.lag_us = MAX_OF(sample.lag_us, reading->lag_us[i]);
    }
    monitor->records_in = monitor->records_archived = 0;
    monitor->sampled_bytes_in = bytes_in;
    monitor->sampled_us = now_us;
    return sample;
}

static void look(Monitor *monitor, bool is_sample_due) {
    Arena arena = {0};
    Buffer metrics = {0};
    pthread_mutex_lock(&monitor->looking);
    Reading reading = reading_take(monitor->workspace, &arena);
    bool is_whole = reading.is_catalog_up && reading.is_stream_up;
    HistorySample sample = {0};
    if (is_whole) {
        track_all(monitor, &reading, &arena);
    }
    if (is_whole && is_sample_due) {
        sample = take_sample(monitor, &reading, &arena);
    }
    metrics_append_reading(&metrics, &reading, workspace_settings(monitor->workspace));
    pthread_mutex_unlock(&monitor->looking);
    arena_free(&arena);

    pthread_mutex_lock(&monitor->mutex);
    buffer_free(&monitor->metrics);
    monitor->metrics = metrics;
    if (sample.time_us != 0) {
        history_add(&monitor->history, sample);
    }
    monitor->looks_ended++;
    pthread_cond_broadcast(&monitor->changed);
    pthread_mutex_unlock(&monitor->mutex);
}

static void *run(void *argument) {
    Monitor *monitor = argument;
    fault_narrow_thread("monitor");
    int64_t due_us = clock_steady_us();
    pthread_mutex_lock(&monitor->mutex);
    while (!monitor->is_stopping) {
        int64_t now_us = clock_steady_us();
        bool is_due = now_us >= due_us;
        if (!is_due && !monitor->is_look_wanted) {
            thread_wait_for(&monitor->changed, &monitor->mutex, due_us - now_us);
            continue;
        }
        monitor->is_look_wanted = false;
        monitor->looks_begun++;
        pthread_mutex_unlock(&monitor->mutex);
        look(monitor, is_due);
        due_us = is_due ? clock_steady_us() + HISTORY_STEP_US : due_us;
        pthread_mutex_lock(&monitor->mutex);
    }
    pthread_mutex_unlock(&monitor->mutex);
    return NULL;
}

Monitor *monitor_start(const ArchiveContext *context, const Settings *settings) {
    Monitor *monitor = memory_zeroed(1, sizeof *monitor);
    pthread_mutex_init(&monitor->looking, NULL);
    pthread_mutex_init(&monitor->mutex, NULL);
    pthread_cond_init(&monitor->changed, NULL);
    monitor->workspace = workspace_branch(settings, context);
    monitor->thread = thread_start("monitor", run, monitor);
    return monitor;
}

void monitor_replace_settings(Monitor *monitor, const Settings *settings) {
    pthread_mutex_lock(&monitor->looking);
    workspace_replace_settings(monitor->workspace, settings);
    pthread_mutex_unlock(&monitor->looking);
}

void monitor_stop(Monitor *monitor) {
    pthread_mutex_lock(&monitor->mutex);
    monitor->is_stopping = true;
    pthread_cond_broadcast(&monitor->changed);
    pthread_mutex_unlock(&monitor->mutex);
    pthread_join(monitor->thread, NULL);
    workspace_close(monitor->workspace);
    forget_all(&monitor->tracked);
    buffer_free(&monitor->metrics);
    free(monitor);
}

void monitor_append_metrics(Monitor *monitor, int64_t patience_us, Buffer *text) {
    int64_t deadline_us = clock_steady_us() + patience_us;
    pthread_mutex_lock(&monitor->mutex);
    uint64_t wanted = monitor->looks_begun + 1;
    monitor->is_look_wanted = true;
    pthread_cond_broadcast(&monitor->changed);
    while (monitor->looks_ended < wanted && clock_steady_us() < deadline_us) {
        thread_wait_for(&monitor->changed, &monitor->mutex, deadline_us - clock_steady_us());
    }
    buffer_append(text, monitor->metrics.data, monitor->metrics.size);
    pthread_mutex_unlock(&monitor->mutex);
    metrics_append_process(text);
}

HistorySamples monitor_history(Monitor *monitor, Arena *arena) {
    pthread_mutex_lock(&monitor->mutex);
    HistorySamples samples = history_copy(&monitor->history, arena);
    pthread_mutex_unlock(&monitor->mutex);
    return samples;
}
