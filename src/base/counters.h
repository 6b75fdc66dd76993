/* What this process has done since it started, for the metrics. Safe from any thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

typedef enum {
    COUNTER_PRODUCED_BYTES,  /* into the embedded log, by topic */
    COUNTER_FETCHED_BYTES,   /* out of it to clients, by topic */
    COUNTER_PRODUCE_ERRORS,  /* batches refused, by Kafka's name for the error */
    COUNTER_FAILED_LOGINS,   /* by listener: "kafka" or "http" */
    COUNTER_STORE_REQUESTS,  /* to S3, retries too, by operation: "GetObject" */
    COUNTER_HTTP_RESPONSES,  /* by status: "200" */
    COUNTER_LOGGED_PROBLEMS, /* by level */
    COUNTER_VACUUM_FINDINGS, /* by kind */
    COUNTER_RELOADS,         /* by outcome */
    COUNTER_COUNT
} Counter;

/* Past a few thousand labels, a counter's new ones are all counted as "_other". */
void counter_add(Counter counter, const char *label, int64_t amount);

typedef struct {
    const char *label;
    int64_t value;
} CounterValue;

typedef struct {
    const CounterValue *items;
    size_t count;
} CounterValues;

/* In the order in which the labels were first counted. */
CounterValues counter_read(Counter counter, Arena *arena);

typedef enum {
    TIMER_LOG_SYNC, /* one fdatasync of the embedded log */
    TIMER_FLUSH,    /* writing and committing one flush */
    TIMER_COUNT
} Timer;

enum { TIMER_BOUND_COUNT = 12 };
extern const int64_t timer_bounds_us[TIMER_BOUND_COUNT];

typedef struct {
    /* How many took longer than the bound before, and at most this one; the last has no bound. */
    int64_t counts[TIMER_BOUND_COUNT + 1];
    int64_t total_us;
} TimerValues;

void timer_record(Timer timer, int64_t duration_us);
TimerValues timer_read(Timer timer);
