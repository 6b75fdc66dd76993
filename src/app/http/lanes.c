#include "app/http/lanes.h"

#include "base/thread.h"

#define MAX_WAIT_US US_PER_MINUTE
#define LOOK_EVERY_US (100 * US_PER_MS)

/* All places together are well under the number of connections, which leaves some for probes. */
static const struct {
    size_t running;
    size_t places; /* running or waiting */
} limits[LANE_COUNT] = {[LANE_METRICS] = {2, 8},  [LANE_LOOKUP] = {8, 64}, [LANE_QUERY] = {4, 32},
                        [LANE_PRODUCE] = {8, 96}, [LANE_FLUSH] = {1, 8},   [LANE_JOB] = {1, 8}};

struct LaneWaiter {
    LaneWaiter *next;
};

/* The pointer to `waiter`, or with NULL the end of the queue. */
static LaneWaiter **link_to(LaneWaiter **link, const LaneWaiter *waiter) {
    while (*link != waiter) {
        link = &(*link)->next;
    }
    return link;
}

static bool is_turn_of(const Lanes *lanes, Lane lane, const LaneWaiter *waiter) {
    return lanes->queues[lane].first == waiter &&
           lanes->queues[lane].running < limits[lane].running;
}

static bool wait_for_turn(Lanes *lanes, Lane lane, const Peer *peer) {
    LaneWaiter self = {0};
    *link_to(&lanes->queues[lane].first, NULL) = &self;
    lanes->queues[lane].waiting++;
    int64_t deadline_us = clock_steady_us() + MAX_WAIT_US;
    while (!is_turn_of(lanes, lane, &self) && clock_steady_us() < deadline_us &&
           !peer_has_left(peer)) {
        thread_wait_for(&lanes->changed, &lanes->mutex, LOOK_EVERY_US);
    }
    bool is_turn = is_turn_of(lanes, lane, &self);
    *link_to(&lanes->queues[lane].first, &self) = self.next;
    lanes->queues[lane].waiting--;
    if (self.next != NULL) {
        pthread_cond_broadcast(&lanes->changed);
    }
    return is_turn;
}

bool lanes_enter(Lanes *lanes, Lane lane, const Peer *peer) {
    pthread_mutex_lock(&lanes->mutex);
    bool has_entered =
        lanes->queues[lane].running + lanes->queues[lane].waiting < limits[lane].places &&
        wait_for_turn(lanes, lane, peer);
    lanes->queues[lane].running += has_entered;
    pthread_mutex_unlock(&lanes->mutex);
    return has_entered;
}

void lanes_leave(Lanes *lanes, Lane lane) {
    pthread_mutex_lock(&lanes->mutex);
    lanes->queues[lane].running--;
    pthread_cond_broadcast(&lanes->changed);
    pthread_mutex_unlock(&lanes->mutex);
}
