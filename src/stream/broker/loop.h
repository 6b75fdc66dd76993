/* libevent's events, made as the rest of Varve allocates: running out of memory is fatal. */
#pragma once

#include <event2/event.h>

#include "base/memory.h"

static inline struct event *loop_event(struct event_base *loop, int descriptor, short events,
                                       event_callback_fn run, void *argument) {
    struct event *event = event_new(loop, descriptor, events, run, argument);
    ASSERT(event != NULL);
    return event;
}

static inline struct event *loop_timer(struct event_base *loop, event_callback_fn run,
                                       void *argument) {
    return loop_event(loop, -1, 0, run, argument);
}

/* Replaces the time that it was set to before. */
static inline void loop_timer_set(struct event *timer, int32_t delay_ms) {
    struct timeval delay = {.tv_sec = delay_ms / 1000, .tv_usec = delay_ms % 1000 * 1000L};
    event_add(timer, &delay);
}
