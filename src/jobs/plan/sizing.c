#include "jobs/plan/sizing.h"

#include <math.h>

#include "stream/log/segment.h"
#include "stream/log/topic_settings.h"

/* A partition's share of the checkpoint and the topic's other small files. */
enum { BOOKKEEPING_BYTES = 4096 };
#define WEEK_SECONDS (7 * 86400.0)

const LogHabits embedded_log_habits = {
    .can_hold = true,
    .fits_segments = true,
    .checks_size_on_write = true,
    .check_interval_ms = 1000,
    .index_share = (double)INDEX_ENTRY_BYTES / INDEX_INTERVAL_BYTES,
};

/* Kafka writes 8 bytes of offset index and 12 of time index for each 4096 of batches. */
const LogHabits kafka_log_habits = {
    .check_interval_ms = 300000,
    .delete_delay_ms = 60000,
    .index_share = 20.0 / 4096,
};

static int64_t whole_bytes(double size_bytes) {
    return size_bytes >= 0x1p63 ? INT64_MAX : (int64_t)ceil(size_bytes);
}

static double seconds_of(int64_t duration_ms) {
    return (double)duration_ms / 1000;
}

static SizingInput with_defaults(const SizingInput *given) {
    SizingInput input = *given;
    if (input.max_batch_bytes == 0) {
        input.max_batch_bytes = TOPIC_DEFAULT_MAX_MESSAGE_BYTES;
    }
    if (input.segment_bytes == 0) {
        input.segment_bytes = topic_segment_bytes_for(input.retention_bytes);
    }
    if (input.segment_ms == 0) {
        input.segment_ms = topic_segment_ms_for(input.retention_ms);
    }
    input.busiest_share = fmax(input.busiest_share, 1.0 / input.partitions);
    return input;
}

/* One partition at a steady rate. A segment is due once its last record is `kept` seconds old. */
typedef struct {
    LimitedBy limit;
    double kept;         /* INFINITY if no limit is ever reached */
    double segment_span; /* from one segment's start to the next's */
    double check_lag;    /* the longest that a due segment waits to be noticed */
} Cycle;

static Cycle cycle_at(const SizingInput *input, double rate) {
    double by_time = input->retention_ms < 0 ? INFINITY : seconds_of(input->retention_ms);
    double by_bytes =
        input->retention_bytes < 0 || rate <= 0 ? INFINITY : (double)input->retention_bytes / rate;
    Cycle cycle = {.kept = fmin(by_time, by_bytes), .segment_span = seconds_of(input->segment_ms)};
    if (input->retention_ms >= 0 && by_time <= by_bytes) {
        cycle.limit = LIMITED_BY_TIME;
    } else if (input->retention_bytes >= 0) {
        cycle.limit = LIMITED_BY_BYTES;
    }
    if (rate > 0) {
        cycle.segment_span = fmin(cycle.segment_span, (double)input->segment_bytes / rate);
    }
    if (cycle.limit == LIMITED_BY_TIME || !input->habits.checks_size_on_write) {
        cycle.check_lag = seconds_of(input->habits.check_interval_ms);
    }
    return cycle;
}

static double peak_bytes_at(const SizingInput *input, double rate) {
    Cycle cycle = cycle_at(input, rate);
    return rate <= 0 ? 0
                     : rate * (cycle.kept + cycle.segment_span + cycle.check_lag +
                               seconds_of(input->habits.delete_delay_ms));
}

/* The broker that makes room before each write gives a batch that is larger than a segment one of
 * its own. Any other refuses such a batch. */
static void add_bound(const SizingInput *input, Sizing *sizing) {
    const LogHabits *habits = &input->habits;
    if (habits->checks_size_on_write) {
        sizing->segment_bytes = MAX_OF(input->segment_bytes, input->max_batch_bytes);
    } else {
        sizing->segment_bytes = input->segment_bytes;
        sizing->late_bytes = whole_bytes(
            input->bytes_per_second / input->partitions *
            (seconds_of(habits->check_interval_ms) + seconds_of(habits->delete_delay_ms)));
        sizing->lacks_late_bytes = input->bytes_per_second <= 0;
    }
    double batches =
        (double)input->retention_bytes + (double)sizing->segment_bytes + (double)sizing->late_bytes;
    sizing->index_bytes = whole_bytes(batches * habits->index_share + BOOKKEEPING_BYTES);
    sizing->max_bytes =
        whole_bytes((batches + (double)sizing->index_bytes) * input->partitions * input->replicas);
}

static int64_t full_bytes(const SizingInput *input, int64_t max_bytes) {
    double busiest = input->bytes_per_second * input->busiest_share;
    double batches = peak_bytes_at(input, busiest);
    if (input->partitions > 1) {
        int32_t others = input->partitions - 1;
        batches += others * peak_bytes_at(input, (input->bytes_per_second - busiest) / others);
    }
    int64_t size_bytes = whole_bytes(batches * (1 + input->habits.index_share) * input->replicas);
    return max_bytes == SIZING_NONE ? size_bytes : MIN_OF(size_bytes, max_bytes);
}

Sizing sizing_compute(const SizingInput *given) {
    SizingInput input = with_defaults(given);
    Cycle cycle = cycle_at(&input, input.bytes_per_second * input.busiest_share);
    Sizing sizing = {.max_bytes = SIZING_NONE,
                     .full_bytes = SIZING_NONE,
                     .limited_by = cycle.limit,
                     .retention_seconds = SIZING_NONE,
                     .oldest_seconds = SIZING_NONE,
                     .bytes_for_time = SIZING_NONE};
    if (input.retention_bytes >= 0) {
        add_bound(&input, &sizing);
    }
    if (isinf(cycle.kept)) {
        return sizing;
    }
    sizing.retention_seconds = cycle.kept;
    sizing.oldest_seconds = cycle.kept + cycle.segment_span + cycle.check_lag;
    if (input.bytes_per_second > 0) {
        sizing.full_bytes = full_bytes(&input, sizing.max_bytes);
        if (input.retention_ms >= 0) {
            sizing.bytes_for_time = sizing_bytes_for(&input, seconds_of(input.retention_ms));
        }
    }
    return sizing;
}

int64_t sizing_bytes_for(const SizingInput *given, double seconds) {
    SizingInput input = with_defaults(given);
    double needed = fmax(input.bytes_per_second * input.busiest_share * seconds, 10);
    double step = pow(10, floor(log10(needed)) - 1);
    return whole_bytes(ceil(needed / step) * step);
}

const char *limited_by_name(LimitedBy limit) {
    static const char *const names[] = {[LIMITED_BY_BYTES] = "bytes", [LIMITED_BY_TIME] = "time"};
    return names[limit];
}

int64_t sizing_add(int64_t a_bytes, int64_t b_bytes) {
    return a_bytes > INT64_MAX - b_bytes ? INT64_MAX : a_bytes + b_bytes;
}

/* When the oldest record that is left at `now` arrived. */
static double first_kept_at(const Cycle *cycle, double now) {
    double checked = cycle->check_lag > 0 ? floor(now / cycle->check_lag) * cycle->check_lag : now;
    return checked <= cycle->kept
               ? 0
               : floor((checked - cycle->kept) / cycle->segment_span) * cycle->segment_span;
}

void sizing_curve(const SizingInput *given, double span_seconds, SizingPoint *points,
                  size_t count) {
    ASSERT(count >= 2);
    SizingInput input = with_defaults(given);
    Cycle cycle = cycle_at(&input, input.bytes_per_second / input.partitions);
    double delay = seconds_of(input.habits.delete_delay_ms);
    double disk_rate = input.bytes_per_second * input.replicas * (1 + input.habits.index_share);
    if (span_seconds <= 0) {
        span_seconds = isinf(cycle.kept)
                           ? WEEK_SECONDS
                           : 2 * (cycle.kept + cycle.segment_span + cycle.check_lag + delay);
    }
    for (size_t i = 0; i < count; i++) {
        double now = span_seconds * (double)i / (double)(count - 1);
        points[i] = (SizingPoint){
            .seconds = now,
            .size_bytes = whole_bytes(disk_rate * (now - first_kept_at(&cycle, now - delay))),
            .oldest_seconds = disk_rate > 0 ? now - first_kept_at(&cycle, now) : 0,
        };
    }
}
