/* The clock seam. Nothing else asks the system for the time. */
#pragma once

#include <stdint.h>

#define US_PER_MS INT64_C(1000)
#define US_PER_SECOND INT64_C(1000000)
#define US_PER_MINUTE (60 * US_PER_SECOND)
#define US_PER_HOUR (60 * US_PER_MINUTE)
#define US_PER_DAY (24 * US_PER_HOUR)

/* Since 1970-01-01T00:00:00Z. */
int64_t clock_wall_us(void);
/* For intervals: never steps back. */
int64_t clock_steady_us(void);
void clock_sleep_us(int64_t duration_us);

/* For tests: moves both clocks on. VARVE_TEST_CLOCK_SHIFT (seconds) does so at start. */
void clock_shift(int64_t duration_us);
/* How far they have been moved, for a time that is read from a server. */
int64_t clock_shifted_us(void);

/* Division that rounds down, so that times before 1970 fall in the right window and day. */
static inline int64_t floor_divide(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}
