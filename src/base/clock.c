#include "base/clock.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

static _Atomic int64_t shift_us;

__attribute__((constructor)) static void shift_from_environment(void) {
    const char *seconds = getenv("VARVE_TEST_CLOCK_SHIFT");
    if (seconds != NULL) {
        clock_shift(strtoll(seconds, NULL, 10) * US_PER_SECOND);
    }
}

static int64_t read_clock(clockid_t id) {
    struct timespec now;
    clock_gettime(id, &now);
    return now.tv_sec * US_PER_SECOND + now.tv_nsec / 1000;
}

int64_t clock_wall_us(void) {
    return read_clock(CLOCK_REALTIME) + atomic_load(&shift_us);
}

int64_t clock_steady_us(void) {
    /* It stays positive when a test goes back in time, since 0 stands for "long ago". */
    int64_t ahead_us = atomic_load(&shift_us);
    return read_clock(CLOCK_MONOTONIC) + (ahead_us > 0 ? ahead_us : 0);
}

void clock_sleep_us(int64_t duration_us) {
    struct timespec left = {duration_us / US_PER_SECOND, duration_us % US_PER_SECOND * 1000};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

void clock_shift(int64_t duration_us) {
    atomic_fetch_add(&shift_us, duration_us);
}

int64_t clock_shifted_us(void) {
    return atomic_load(&shift_us);
}
