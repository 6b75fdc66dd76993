/* Bounds the requests under way, each kind apart, so that no kind can keep another waiting. A
 * request has its place until its reply has left, which also bounds what slow readers hold. */
#pragma once

#include <pthread.h>

#include "app/http/peer.h"

typedef enum {
    LANE_METRICS,
    LANE_LOOKUP,
    LANE_QUERY,
    LANE_PRODUCE,
    LANE_FLUSH,
    LANE_JOB,
    LANE_COUNT
} Lane;

typedef struct LaneWaiter LaneWaiter;

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct {
        size_t running;
        size_t waiting;
        LaneWaiter *first;
    } queues[LANE_COUNT];
} Lanes;

#define LANES_INITIALIZER                                                                          \
    { .mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER }

/* Waits for its turn. False if too many are waiting, the wait is too long or the client leaves. */
bool lanes_enter(Lanes *lanes, Lane lane, const Peer *peer);
void lanes_leave(Lanes *lanes, Lane lane);
